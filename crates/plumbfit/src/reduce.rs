//! A pass whose parts add up to one result, which can therefore run on other machines too.

use std::{borrow::Cow, io};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Control, Error, ErrorKind, OnMissing, Result,
    design::{Design, Holdout, Split, Tally},
    pass::{Blocks, Flow, Pass},
    source::{Missing, Source, cluster::Job},
};

/// What a pass computes. It is data, so that it can be sent to where the rows are. Each is listed in [`crate::cluster`].
pub(crate) trait Reduction: Serialize + DeserializeOwned + Sync {
    const NAME: &str;
    type Total: Serialize + DeserializeOwned + Send;
    /// Working space, which one thread reuses.
    type Scratch: Default;

    /// The result for no rows.
    fn empty(&self, design: &Design) -> Self::Total;

    fn read(&self, scratch: &mut Self::Scratch, blocks: &mut Blocks<'_, '_>) -> Result<Self::Total>;

    /// Adds the result for the next rows.
    fn merge(&self, design: &Design, total: &mut Self::Total, next: Self::Total) -> Result<()>;
}

/// All of a pass but its source.
#[derive(Serialize, Deserialize)]
pub(crate) struct Plan<'a> {
    pub design: Cow<'a, Design>,
    missing: Cow<'a, Missing>,
    screen: Option<OnMissing>,
    split: Option<Split>,
    holdout: Option<(Split, String, bool)>,
    is_numbered: bool,
}

/// A job is this, its [`Plan`] and its reduction.
pub(crate) type Heading<'a> = [&'a str; 2];

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What comes back from other machines. A failure travels as its message, so that no scheduler takes it for a crash.
pub(crate) type Answer<T> = Result<(T, Tally), String>;

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("jobs and their results are plain data")
}

/// The value at the start of `bytes`, and the rest.
pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8])> {
    postcard::take_from_bytes(bytes).map_err(|error| {
        Error::new(ErrorKind::Io(io::ErrorKind::InvalidData), format!("a message between machines is damaged: {error}"))
    })
}

impl Plan<'_> {
    pub fn pass<'a>(&'a self, source: &'a dyn Source, first_row: u64, control: Control<'a>) -> Pass<'a> {
        let holdout = self.holdout.as_ref().map(|&(split, ref name, is_held_out)| Holdout { split, name, is_held_out });
        let pass = Pass::new(source, &self.design, &self.missing, self.screen, control).split(self.split);
        Pass { holdout, is_numbered: self.is_numbered, first_row, ..pass }
    }
}

impl<'a> Pass<'a> {
    pub fn reduce<R: Reduction>(&'a self, reduction: &R) -> Result<(R::Total, Tally)> {
        self.reduce_until(reduction, |_| Ok(false))
    }

    /// The same, but on one machine it stops early once `is_enough` holds for the rows so far.
    pub fn reduce_until<R: Reduction>(
        &'a self,
        reduction: &R,
        mut is_enough: impl FnMut(&R::Total) -> Result<bool> + Send,
    ) -> Result<(R::Total, Tally)> {
        if let Some(cluster) = self.source.cluster() {
            let plan = Plan {
                design: Cow::Borrowed(self.design),
                missing: Cow::Borrowed(&self.request.missing),
                screen: self.screen,
                split: self.split,
                holdout: self.holdout.map(|holdout| (holdout.split, holdout.name.to_owned(), holdout.is_held_out)),
                is_numbered: self.is_numbered,
            };
            let (bytes, columns) =
                (&encode(&([VERSION, R::NAME], plan, reduction)), self.design.field_names().collect::<Vec<_>>());
            let answer = cluster.run(Job { bytes, columns: &columns, needs_positions: self.needs_positions() })?;
            return decode::<Answer<R::Total>>(&answer)?.0.map_err(Error::data);
        }
        let mut total = reduction.empty(self.design);
        let tally = self.run(
            R::Scratch::default,
            |scratch, blocks| reduction.read(scratch, blocks),
            |next| {
                reduction.merge(self.design, &mut total, next)?;
                Ok(if is_enough(&total)? { Flow::Stop } else { Flow::Continue })
            },
        )?;
        Ok((total, tally))
    }
}
