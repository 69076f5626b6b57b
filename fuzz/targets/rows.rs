use plumbfit::source::Table;

pub fn table() -> Table<'static> {
    Table::new()
        .numbers("y", &[2.0, 3.0, 5.0, 4.0, 7.0, 9.0])
        .numbers("a", &[1.0, 2.0, 0.0, -4.0, 5.0, 6.5])
        .numbers("b", &[3.0, 1.0, f64::NAN, 1.0, 5.0, 9.0])
        .numbers("w", &[1.0, 2.0, 1.0, 0.0, 3.0, 1.0])
        .text("g", &["p", "q", "p", "r", "q", "p"])
}
