//! Double-double numbers: the unevaluated sum of two `f64`, good to about 31 digits.
//!
//! Arrays keep their high and low parts apart, which is how vector instructions want them.

use serde::{Deserialize, Serialize};

/// One double-double number. Its field `.0` is the nearest `f64`.
pub type Double = qd::Quad;

/// A borrowed array of [`Double`].
#[derive(Clone, Copy)]
pub struct Slice<'a> {
    pub hi: &'a [f64],
    pub lo: &'a [f64],
}

/// A mutably borrowed array of [`Double`].
pub struct SliceMut<'a> {
    pub hi: &'a mut [f64],
    pub lo: &'a mut [f64],
}

/// An owned array of [`Double`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Doubles {
    pub hi: Vec<f64>,
    pub lo: Vec<f64>,
}

impl Slice<'_> {
    pub fn len(self) -> usize {
        self.hi.len()
    }

    pub fn get(self, at: usize) -> Double {
        qd::Quad(self.hi[at], self.lo[at])
    }

    pub fn first(self, len: usize) -> Self {
        Self { hi: &self.hi[..len], lo: &self.lo[..len] }
    }

    pub fn last(self, len: usize) -> Self {
        Self { hi: &self.hi[self.len() - len..], lo: &self.lo[self.len() - len..] }
    }

    pub fn iter(self) -> impl Iterator<Item = Double> {
        self.hi.iter().zip(self.lo).map(|(&hi, &lo)| qd::Quad(hi, lo))
    }

    pub fn to_owned(self) -> Doubles {
        Doubles { hi: self.hi.to_vec(), lo: self.lo.to_vec() }
    }
}

impl Doubles {
    pub fn zeros(len: usize) -> Self {
        Self { hi: vec![0.0; len], lo: vec![0.0; len] }
    }

    pub fn len(&self) -> usize {
        self.hi.len()
    }

    pub fn has_len(&self, len: usize) -> bool {
        self.hi.len() == len && self.lo.len() == len
    }

    pub fn get(&self, at: usize) -> Double {
        self.all().get(at)
    }

    pub fn set(&mut self, at: usize, value: Double) {
        (self.hi[at], self.lo[at]) = (value.0, value.1);
    }

    pub fn resize(&mut self, len: usize) {
        self.hi.resize(len, 0.0);
        self.lo.resize(len, 0.0);
    }

    pub fn iter(&self) -> impl Iterator<Item = Double> {
        self.all().iter()
    }

    pub fn all(&self) -> Slice<'_> {
        Slice { hi: &self.hi, lo: &self.lo }
    }

    pub fn all_mut(&mut self) -> SliceMut<'_> {
        SliceMut { hi: &mut self.hi, lo: &mut self.lo }
    }

    pub fn slice(&self, start: usize, len: usize) -> Slice<'_> {
        Slice { hi: &self.hi[start..][..len], lo: &self.lo[start..][..len] }
    }

    pub fn slice_mut(&mut self, start: usize, len: usize) -> SliceMut<'_> {
        SliceMut { hi: &mut self.hi[start..][..len], lo: &mut self.lo[start..][..len] }
    }
}

impl From<Vec<f64>> for Doubles {
    fn from(hi: Vec<f64>) -> Self {
        Self { lo: vec![0.0; hi.len()], hi }
    }
}

impl Extend<Double> for Doubles {
    fn extend<I: IntoIterator<Item = Double>>(&mut self, values: I) {
        for value in values {
            self.hi.push(value.0);
            self.lo.push(value.1);
        }
    }
}

impl FromIterator<Double> for Doubles {
    fn from_iter<I: IntoIterator<Item = Double>>(values: I) -> Self {
        let mut all = Self::default();
        all.extend(values);
        all
    }
}

/// A symmetric matrix of [`Double`], as the rows of its lower triangle one after another.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Symmetric(pub Doubles);

impl Symmetric {
    /// Where `row` begins, which is also the length of a matrix of that many rows.
    pub const fn start(row: usize) -> usize {
        row * (row + 1) / 2
    }

    pub fn zeros(size: usize) -> Self {
        Self(Doubles::zeros(Self::start(size)))
    }

    pub fn get(&self, i: usize, j: usize) -> Double {
        self.0.get(Self::start(i.max(j)) + i.min(j))
    }

    pub fn set(&mut self, i: usize, j: usize, value: Double) {
        self.0.set(Self::start(i.max(j)) + i.min(j), value);
    }

    /// Row `i`, up to and including the diagonal.
    pub fn row(&self, i: usize) -> Slice<'_> {
        self.0.slice(Self::start(i), i + 1)
    }

    pub fn row_mut(&mut self, i: usize) -> SliceMut<'_> {
        self.0.slice_mut(Self::start(i), i + 1)
    }
}

/// An integer that sorts as `value` does, and faster: its bits, with those of a negative one turned over.
pub fn sortable(value: f64) -> i64 {
    let bits = value.to_bits() as i64;
    bits ^ (bits >> 63 & i64::MAX)
}

/// Undoes [`sortable`], as doing it again does.
pub fn unsortable(key: i64) -> f64 {
    f64::from_bits(sortable(f64::from_bits(key as u64)) as u64)
}
