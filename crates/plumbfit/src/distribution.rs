//! Tails of the t and F distributions, to full precision for any degrees of freedom.
//!
//! Both are the incomplete beta function. Its usual form subtracts log-gammas as large as the row
//! count, and so loses a digit for each tenfold of rows; here the large terms cancel on paper.

use std::{
    cell::RefCell,
    f64::consts::TAU,
    ops::{Add, Div, Mul, Sub},
};

use foldhash::HashMap;

use crate::double::Double;

/// Past this many degrees of freedom, t is normal to every digit.
const NORMAL: f64 = 1e18;

/// P(|T| > |t|).
pub fn t_two_sided(t: f64, df: f64) -> f64 {
    f_upper(t * t, 1.0, df)
}

/// The t for which P(|T| ≤ t) is `confidence`.
pub fn t_critical(confidence: f64, df: f64) -> f64 {
    if df.is_nan() || df <= 0.0 {
        return f64::NAN;
    }
    thread_local! {
        /// Thousands of groups ask for the same few.
        static KNOWN: RefCell<HashMap<[u64; 2], f64>> = RefCell::default();
    }
    KNOWN.with_borrow_mut(|known| {
        if known.len() > 10_000 {
            known.clear();
        }
        *known.entry([confidence, df].map(f64::to_bits)).or_insert_with(|| find_critical(confidence, df))
    })
}

fn find_critical(confidence: f64, df: f64) -> f64 {
    // The log of the tail is concave in log t, so Newton's method overshoots at most once.
    let mut t: f64 = 2.0;
    for _ in 0..200 {
        let (tail, density) = tail_and_density(t * t, 1.0, df);
        let step = (tail / (1.0 - confidence)).ln() * tail / (2.0 * density);
        t *= step.min(1.0).exp();
        // The error is now about the square of the step, and the steps themselves never get below their rounding.
        if step.abs() < 1e-9 {
            break;
        }
    }
    t
}

/// P(χ² > statistic).
pub fn chi_squared_upper(statistic: f64, df: f64) -> f64 {
    f_upper(statistic / df, df, f64::INFINITY)
}

/// P(F > f).
pub fn f_upper(f: f64, df1: f64, df2: f64) -> f64 {
    if !(f >= 0.0 && df1 > 0.0 && df2 > 0.0) {
        f64::NAN
    } else if f < 1e-200 {
        1.0
    } else if f > 1e280 {
        0.0
    } else {
        tail_and_density(f, df1, df2).0
    }
}

/// `f64` or [`Double`].
trait Number: Copy + From<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> {
    /// The nearest `f64`, and what is left.
    fn parts(self) -> [f64; 2];
}

impl Number for f64 {
    fn parts(self) -> [f64; 2] {
        [self, 0.0]
    }
}

impl Number for Double {
    fn parts(self) -> [f64; 2] {
        [self.0, self.1]
    }
}

/// P(F > f), and the density of log F there.
fn tail_and_density(f: f64, df1: f64, df2: f64) -> (f64, f64) {
    if df1 == 1.0 && df2 >= NORMAL {
        return (libm::erfc((f / 2.0).sqrt()), (f / TAU).sqrt() * (-f / 2.0).exp());
    }
    let (a, b) = (df2.min(NORMAL) / 2.0, df1 / 2.0);
    // The rounding of x counts a + b times.
    if a + b <= 200.0 { incomplete_beta::<f64>(f, a, b) } else { incomplete_beta::<Double>(f, a, b) }
}

fn incomplete_beta<T: Number>(f: f64, a: f64, b: f64) -> (f64, f64) {
    let (wide_a, wide_b) = (T::from(a), T::from(b));
    let (sum, scaled) = (wide_a + wide_b, wide_b * T::from(f));
    let (x, y) = (wide_a / (wide_a + scaled), scaled / (wide_a + scaled));
    let log = |value: T| value.parts()[0].ln() + value.parts()[1] / value.parts()[0];
    let exponent = a * log(x * sum / wide_a) + b * log(y * sum / wide_b);
    let correction = stirling_remainder(a + b) - stirling_remainder(a) - stirling_remainder(b);
    // xᵃ yᵇ / B(a, b)
    let density = (a * b / (TAU * (a + b))).sqrt() * (exponent + correction).exp();
    if y.parts()[0] > (b + 1.0) / (a + b + 2.0) {
        (density / a / continued_fraction(wide_a, wide_b, x), density)
    } else {
        (1.0 - density / b / continued_fraction(wide_b, wide_a, y), density)
    }
}

/// ln Γ(x) less Stirling's approximation of it.
fn stirling_remainder(x: f64) -> f64 {
    if x < 15.0 {
        return libm::lgamma(x) - ((x - 0.5) * x.ln() - x + 0.5 * TAU.ln());
    }
    let series = [1.0 / 1188.0, -1.0 / 1680.0, 1.0 / 1260.0, -1.0 / 360.0, 1.0 / 12.0];
    series.iter().fold(0.0, |sum, term| sum / (x * x) + term) / x
}

/// 1 + d₁/(1 + d₂/(1 + ...)) for the incomplete beta function, by Lentz's method.
/// For large `a`, every other term cancels against 1.
fn continued_fraction<T: Number>(a: T, b: T, x: T) -> f64 {
    let (one, tolerance) = (T::from(1.0), if size_of::<T>() > size_of::<f64>() { 1e-17 } else { 5e-16 });
    let (mut value, mut ahead, mut behind) = (one, one, T::from(0.0));
    for m in (0..100_000).map(|m| T::from(f64::from(m))) {
        let middle = a + m + m + one;
        let odd = (a + m) * (a + b + m) * x / ((one - middle) * middle);
        let even = (m + one) * (b - m - one) * x / (middle * (middle + one));
        let before = value;
        for term in [odd, even] {
            behind = one / (one + term * behind);
            ahead = one + term / ahead;
            value = value * (ahead * behind);
        }
        if (value - before).parts()[0].abs() <= tolerance * value.parts()[0].abs() {
            break;
        }
    }
    value.parts()[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(got: f64, want: f64) {
        assert!((got - want).abs() <= 1e-12 * want, "{got:e} is not {want:e}");
    }

    /// The expected values are from R's `pt`, `pf` and `qt`.
    #[test]
    fn tails_match_r_from_one_row_to_a_billion() {
        for (t, df, p) in [
            (2.0, 5.0, 1.019_394_788_298_583e-1),
            (0.001, 3.0, 9.992_648_949_694_61e-1),
            (30.0, 10.0, 3.961_792_342_031_32e-11),
            (37.0, 1e7, 1.200_121_232_263_795e-299),
            (1.96, 1e9, 4.999_579_057_372_97e-2),
            (1e6, 1.0, 6.366_197_723_673_69e-7),
            (12.0, 150.0, 1.111_808_655_443_372e-23),
        ] {
            assert_close(t_two_sided(t, df), p);
        }
        for (f, df1, df2, p) in [
            (3.0, 4.0, 20.0, 4.320_099_833_421_41e-2),
            (1.01, 5000.0, 1e7, 3.068_237_388_325_298e-1),
            (200.0, 2.0, 29.0, 1.081_783_200_632_375e-17),
            (0.2, 300.0, 50.0, 1.0),
        ] {
            assert_close(f_upper(f, df1, df2), p);
        }
        for (level, df, t) in [
            (0.95, 1.0, 12.706_204_736_174_69),
            (0.95, 29.0, 2.045_229_642_132_703),
            (0.999_999, 2.0, 999.999_249_985_466),
            (0.1, 7.0, 0.130_292_796_591_777_4),
            (0.95, 1e9, 1.959_963_986_912_325),
            (0.95, f64::INFINITY, 1.959_963_984_540_054),
        ] {
            assert_close(t_critical(level, df), t);
        }
    }
}
