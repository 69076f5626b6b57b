//! Each term's F test: how much the RSS falls when its columns join some others, per column, over σ².

use crate::{
    Anova, Control, Result, TermTest,
    coding::Coding,
    design::Design,
    distribution,
    double::{Double, Symmetric},
    kernel,
    report::defined,
    solve::{Products, Solution},
};

/// The independent columns among `columns`, and the sum of their squared `effects`.
fn gain(solution: &Solution, effects: &[f64], columns: std::ops::Range<usize>) -> (u64, f64) {
    let [first, end] = [columns.start, columns.end].map(|column| solution.kept.partition_point(|&kept| kept < column));
    ((end - first) as u64, effects[first..end].iter().fold(0.0, |sum, effect| sum + effect * effect))
}

pub fn table(
    kind: Anova,
    design: &Design,
    coding: &Coding,
    products: &Products,
    solution: &Solution,
    df: f64,
    control: Control<'_>,
) -> Result<Vec<TermTest>> {
    let (effects, rss) = (solution.effects(products), solution.responses[0].left_over.0);
    let entangled = solution.entangled(products);
    let mut tests = Vec::new();
    for (term, own) in design.terms.iter().zip(&coding.terms) {
        let (columns, sum_sq) = match kind {
            Anova::Sequential => gain(solution, &effects, own.clone()),
            Anova::Adjusted => {
                let containing = design.terms.iter().zip(&coding.terms).filter(|(other, _)| {
                    other.variables != term.variables
                        && term.variables.iter().all(|variable| other.variables.contains(variable))
                });
                let left_out: Vec<usize> = containing.flat_map(|(_, columns)| columns.clone()).collect();
                let is_plain = left_out.iter().copied().chain(own.clone()).all(|column| {
                    entangled.binary_search(&column).is_err() && solution.kept.binary_search(&column).is_ok()
                });
                // Refitting costs a factorisation for each term, which with thousands of terms is too much.
                let equations = if is_plain && 2 * (left_out.len() + own.len()) < products.size {
                    wald(products, solution, &left_out.into_iter().chain(own.clone()).collect::<Vec<_>>())
                } else {
                    let others = (0..products.size)
                        .filter(|column| !own.contains(column) && left_out.binary_search(column).is_err());
                    products.select(&others.chain(own.clone()).collect::<Vec<_>>(), 0)
                };
                let solved = Solution::new(&equations, control)?;
                gain(&solved, &solved.effects(&equations), equations.size - own.len()..equations.size)
            }
        };
        let f_statistic = defined(sum_sq / columns as f64 / (rss / df));
        let p_value = f_statistic.and_then(|f| defined(distribution::f_upper(f, columns as f64, df)));
        tests.push(TermTest { name: term.label.clone(), df: columns, sum_sq, f_statistic, p_value });
    }
    tests.push(TermTest { name: "Residuals".into(), df: df as u64, sum_sq: rss, f_statistic: None, p_value: None });
    Ok(tests)
}

/// Setting the slopes β of some `columns` to zero raises the RSS by βᵀV⁻¹β, where V is their block of (XᵀX)⁻¹.
/// These are the equations Vx = β, whose effects are the rises as each column goes in turn.
fn wald(products: &Products, solution: &Solution, columns: &[usize]) -> Products {
    let (root, slopes) = (&solution.root, solution.slopes(products, 0));
    let ranks: Vec<usize> = columns.iter().map(|column| solution.kept.partition_point(|kept| kept < column)).collect();
    let inverse = |a: usize, b: usize| {
        let (longer, shorter) = (root.column(a.min(b)), root.column(a.max(b)));
        kernel::dot(longer.last(shorter.len()), shorter)
    };
    let rows = ranks.iter().enumerate().flat_map(|(i, &a)| ranks[..=i].iter().map(move |&b| inverse(a, b)));
    let right = columns.iter().map(|&column| slopes.get(column)).chain([Double::ZERO]);
    Products::of_equations(Symmetric(rows.chain(right).collect()), columns.len())
}
