//! What was done to the user's data, and what they should doubt.

use serde::{Deserialize, Serialize};

use crate::{Error, Result, choice::choice};

/// A remark that comes with a result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    /// What it is about.
    pub kind: NoteKind,
    /// The remark, with names and counts.
    pub message: String,
}

impl Note {
    /// A note of this kind.
    pub fn new(kind: NoteKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

choice! {
    /// What a [`Note`] is about.
    NoteKind {
        /// Rows with missing values were dropped, filled or left without a result.
        Missing = "missing",
        /// Columns depend on earlier ones.
        Aliased = "aliased",
        /// The columns explain the response down to its rounding.
        PerfectFit = "perfect-fit",
        /// A level was not in the training data.
        UnseenLevel = "unseen-level",
        /// A value lies outside the range of the training data.
        Extrapolation = "extrapolation",
        /// Levels of a factor may not be what the user means.
        Levels = "levels",
        /// Cells were converted: dates, percentages, amounts of money.
        Units = "units",
        /// Parts of a file were passed over.
        Skipped = "skipped",
        /// A row alone determines its own fitted value.
        Leverage = "leverage",
        /// An iteration stopped before it reached the optimum.
        NotConverged = "not-converged",
        /// Some columns tell the classes with certainty, so their coefficients have no finite estimate.
        Separation = "separation",
/// The best of the values that were tried is the first or the last.
        Edge = "edge",
        /// The evidence is greatest with a prior or a noise of zero.
        Evidence = "evidence",
        /// The weights of the fit are absent from new data.
        Weights = "weights",
        /// The residuals' variance changes with the fitted value.
        Heteroskedastic = "heteroskedastic",
        /// There are too few clusters to trust the standard errors.
        Clusters = "clusters",
        /// A group or a shard has too few rows for a fit.
        Unfitted = "unfitted",
        /// Diagnostics for the training rows were given other rows.
        OtherRows = "other-rows",
        /// An update or a merge kept what was learned or chosen from earlier rows.
        Kept = "kept",
        /// The model predicts new rows far worse than its own.
        Drift = "drift",
    }
}

/// Which notes are errors.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Strict {
    /// None.
    #[default]
    No,
    /// Those of these kinds.
    Kinds(Vec<NoteKind>),
    /// Every note.
    All,
}

impl Strict {
    /// Fails if any of `notes` is of a forbidden kind.
    pub fn check(&self, notes: &[Note]) -> Result<()> {
        let forbidden: Vec<String> = notes
            .iter()
            .filter(|note| match self {
                Self::No => false,
                Self::Kinds(kinds) => kinds.contains(&note.kind),
                Self::All => true,
            })
            .map(|note| format!("--strict refuses this {} note: {}", note.kind, note.message))
            .collect();
        if forbidden.is_empty() { Ok(()) } else { Err(Error::data(forbidden.join("\n"))) }
    }
}
