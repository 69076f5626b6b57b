//! How other crates' numbers are serialised, for `#[serde(with)]`.

/// A [`Double`](crate::double::Double) as its high and low parts.
pub mod double {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::double::Double;

    pub fn serialize<S: Serializer>(value: &Double, serializer: S) -> Result<S::Ok, S::Error> {
        (value.0, value.1).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Double, D::Error> {
        Deserialize::deserialize(deserializer).map(|(hi, lo)| qd::Quad(hi, lo))
    }
}

/// A matrix as its height and its columns.
pub mod matrix {
    use faer::Mat;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(matrix: &Mat<f64>, serializer: S) -> Result<S::Ok, S::Error> {
        (matrix.nrows(), (0..matrix.ncols()).map(|j| matrix.col_as_slice(j)).collect::<Vec<_>>()).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Mat<f64>, D::Error> {
        let (rows, columns): (usize, Vec<Vec<f64>>) = Deserialize::deserialize(deserializer)?;
        if columns.iter().any(|column| column.len() != rows) {
            return Err(serde::de::Error::custom("a matrix has columns of different lengths"));
        }
        Ok(Mat::from_fn(rows, columns.len(), |i, j| columns[j][i]))
    }
}
