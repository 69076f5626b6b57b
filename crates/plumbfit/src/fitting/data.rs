//! The rows of a fit: for training, for validation and for a test.

use super::Job;
use crate::{
    Control, Error, Method, Options, Result, Test,
    design::Design,
    pass::{Flow, Pass},
    source::{Aside, Source, Subset},
};

/// The tables of a fit.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    /// The rows to fit.
    pub training: &'a dyn Source,
    /// Other rows, by whose errors choices are made in place of folds.
    pub validation: Option<&'a dyn Source>,
    /// Other rows, which no fit and no choice sees, and which are scored at the end.
    pub test: Option<&'a dyn Source>,
}

impl<'a> From<&'a dyn Source> for Data<'a> {
    fn from(training: &'a dyn Source) -> Self {
        Self { training, validation: None, test: None }
    }
}

impl<'a, S: Source> From<&'a S> for Data<'a> {
    fn from(training: &'a S) -> Self {
        (training as &dyn Source).into()
    }
}

impl Options {
    /// [`Self::check`], given whether there are other tables for validation and for a test.
    pub fn check_with(&self, has_validation: bool, has_test: bool) -> Result<()> {
        if has_validation && (self.folds.is_some() || self.fold_column.is_some()) {
            return Err(Error::usage("give --validation or folds, not both"));
        }
        if has_validation && !self.by.is_empty() {
            return Err(Error::usage("--by does not go with --validation; give folds, or --test"));
        }
        if has_test && self.test.is_some() {
            return Err(Error::usage("the test rows are either a table of their own or part of the data, not both"));
        }
        self.check()
    }

    fn check_for_cluster(&self) -> Result<()> {
        let (what, way) = match self.test {
            Some(_) => {
                ("--test as a share or last:N", "Split the frame, and give the test rows as a frame of their own.")
            }
            None if self.method == Method::Perceptron => ("--method perceptron", "Use --method logistic."),
            None if self.goes_by_rows() && !self.method.classifies() => ("--solver sgd", "Use --solver exact."),
            None => return Ok(()),
        };
        Err(Error::usage(format!("{what} needs the rows in order, which the partitions of a cluster are not. {way}")))
    }
}

impl Data<'_> {
    /// Sets the test rows aside, and gives `work` the job of fitting the rest.
    pub(super) fn run<T>(
        self,
        options: &Options,
        takes_passes: bool,
        must_choose: bool,
        control: Control<'_>,
        work: impl FnOnce(Job<'_>) -> Result<T>,
    ) -> Result<T> {
        if self.training.cluster().is_some() {
            options.check_for_cluster()?;
        }
        options.check_with(self.validation.is_some(), self.test.is_some())?;
        if (takes_passes || options.goes_by_rows() && self.validation.is_some()) && !self.training.is_repeatable() {
            return Err(Error::data("this fit reads its data more than once, which this source does not allow")
                .at(self.training.name()));
        }
        let aside = match options.test {
            Some(Test::Share(share)) => Some(Aside::Share { share, seed: options.seed }),
            Some(Test::Last(rows)) => Some(Aside::From(self.count(options, control)?.saturating_sub(rows))),
            None => None,
        };
        let [training, test] =
            [false, true].map(|is_aside| aside.map(|aside| Subset { source: self.training, aside, is_aside }));
        let training = training.as_ref().map_or(self.training, |rows| rows);
        let test = test.as_ref().map(|rows| rows as &dyn Source).or(self.test);
        work(Job { test, ..Job::new(training, self.validation, options, must_choose, control) })
    }

    fn count(&self, options: &Options, control: Control<'_>) -> Result<u64> {
        let (nothing, mut total) = (Design::empty(false), 0);
        let pass = Pass::new(self.training, &nothing, &options.missing, None, control);
        pass.run(
            || (),
            |(), blocks| blocks.count(),
            |rows| {
                total += rows;
                Ok(Flow::Continue)
            },
        )?;
        Ok(total)
    }
}
