//! The number parser against the standard library's, and random tables cut at every size.

use std::io::Cursor;

use arrow_array::cast::AsArray;
use plumbfit::source::{Batch, Kind, Missing};
use rand::{Rng, SeedableRng, rngs::SmallRng, seq::IndexedRandom};

use super::scan::vector::{Bytes, FORCED, Instructions, dispatch};
use super::{
    scan::{decimal, index},
    *,
};

/// Runs `test` on this thread once for each way of reading that the processor has.
fn on_each_instruction_set(mut test: impl FnMut(Instructions)) {
    for set in Instructions::available() {
        FORCED.set(Some(set));
        test(set);
    }
    FORCED.set(None);
}

/// What the vector parser makes of `cell` in some wrapping, among neighbours that are short, or some long.
fn fast(cell: &str) -> Option<f64> {
    let hash = cell.bytes().map(usize::from).sum::<usize>();
    let (lane, [before, after]) = (1 + hash % 10, [["", ""], ["", "\r"], ["\"", "\""], ["\"", "\"\r"]][hash / 10 % 4]);
    let mut cells = ["-1.5", "", "7e", ".25", "3", "-", "1.5.", "40", "12345678901234567.5", "1e-05", "9"];
    cells[lane] = cell;
    let rows: String = cells.iter().map(|cell| format!("{before}{cell}{after}\n")).collect();
    let text = format!("{}\n{rows}{}", "9.-".repeat(21), "1".repeat(64));
    let (mut index, rows): (_, Vec<u32>) = (index::Index::default(), (0..11).collect());
    index.build(text.as_bytes(), 64..text.len() - 64, b',', 11, usize::MAX);
    let cells = index::Cells { text: text.as_bytes(), ends: index.ends(), rows: &rows };
    let (mut numbers, mut declined) = ([0.0; 11], decimal::Declined::default());
    decimal::parse_column(&cells, 0, b'.', &mut numbers, &mut declined);
    let mut value = Some(numbers[lane]);
    declined.for_each(|row| value = value.filter(|_| row != lane));
    value
}

#[test]
fn the_vector_parsers_give_the_standard_librarys_bits_or_decline() {
    on_each_instruction_set(|set| {
        if !matches!(set, Instructions::Plain) {
            compare_with_the_standard_library()
        }
    });
}

fn compare_with_the_standard_library() {
    let random = &mut SmallRng::seed_from_u64(1);
    let mut accepted = [0; 8];
    for round in 0..1_200_000 {
        let value = random.random_range(-1.0..1.0) * 10_f64.powi(random.random_range(-3..7));
        let digits = |random: &mut SmallRng, most: usize| {
            (0..random.random_range(0..most)).map(|_| random.random_range('0'..='9')).collect::<String>()
        };
        let cell = match round % 8 {
            0 => format!("{value:.5}"),
            1 => format!("{value}"),
            2 => format!("{:.18}e{:+03}", random.random_range(1.0..10.0), random.random_range(-4..9)),
            3 => format!("{}.{}", digits(random, 9), digits(random, 24)),
            // Exactly halfway between two f64, and just beside that.
            4 => format!(
                "{}.{}",
                random.random_range(1_u64 << 52..1 << 53),
                ["5", "500", "499", "501"].choose(random).unwrap()
            ),
            5 => format!("{}.{}E{:+03}", digits(random, 4), digits(random, 17), random.random_range(-30..30)),
            6 => format!("-{}{}", "0".repeat(random.random_range(0..20)), digits(random, 22)),
            _ => (0..random.random_range(0..36) / (1 + round % 5))
                .map(|_| *b"00123456789999.-+e/: ".choose(random).unwrap() as char)
                .collect(),
        };
        if let Some(got) = fast(&cell) {
            assert_eq!(Ok(got.to_bits()), cell.parse::<f64>().map(f64::to_bits), "for {cell:?}");
            accepted[round % 8] += 1;
        }
    }
    assert!(accepted[..3].iter().all(|&count| count > 149_250), "the usual spellings take the fast path: {accepted:?}");
}

#[test]
fn masks_places_and_parities_are_right() {
    fn steps(bytes: impl Bytes, word: &[u8; 64], byte: u8) -> (Vec<u32>, u64) {
        let (mask, mut slots) = (bytes.matches(word, byte), [0; 64]);
        bytes.write_places(&mut slots, mask, 100);
        (slots[..mask.count_ones() as usize].to_vec(), bytes.running_parity(mask))
    }
    on_each_instruction_set(|_| {
        let random = &mut SmallRng::seed_from_u64(2);
        for _ in 0..10_000 {
            let (byte, share): (u8, f64) = random.random();
            let other = |random: &mut SmallRng| byte ^ [1, 0x80, 0xff].choose(random).unwrap();
            let word: [u8; 64] = std::array::from_fn(|_| if random.random_bool(share) { byte } else { other(random) });
            let places: Vec<u32> = (0..64).filter(|&at| word[at as usize] == byte).map(|at| at + 100).collect();
            let parity = places.iter().fold(0, |parity, place| parity ^ u64::MAX << (place - 100));
            assert_eq!(dispatch!(steps(&word, byte)), (places, parity));
        }
    });
}

/// Each row's number `x`, text `note` and line.
fn read_back(bytes: &[u8], chunk_bytes: usize) -> Result<Vec<(u64, String, String)>> {
    let table = TextTable::open(Input::Stream(Box::new(Cursor::new(bytes.to_vec()))), "t", &ReadOptions::default())?;
    let request = Request {
        numbers: vec![Column::new("x", Kind::Number)],
        labels: Vec::new(),
        copies: vec!["note".into()],
        missing: Missing::default(),
        block_rows: 8,
        part_rows: 1,
        most_part_rows: 1,
    };
    let (positions, mut rows) = (table.schema.positions(&request, &[])?, Vec::new());
    for part in table.scan_by(chunk_bytes, "t", &request, positions)? {
        let (mut part, mut batch) = (part?, Batch::new(&request));
        while let count @ 1.. = part.read(&mut batch)? {
            let notes = batch.copies.remove(0);
            rows.extend((0..count).map(|row| {
                (batch.numbers(0)[row].to_bits(), notes.as_string::<i32>().value(row).to_owned(), part.locate(row))
            }));
        }
    }
    Ok(rows)
}

#[test]
fn random_tables_in_random_dialects_read_back_equal_wherever_they_are_cut() {
    for seed in 0..400 {
        let random = &mut SmallRng::seed_from_u64(seed);
        let (delimiter, end) =
            (*[",", ";", "\t", "|"].choose(random).unwrap(), *["\n", "\r\n", "\r"].choose(random).unwrap());
        let point = if delimiter != "," && random.random() { "," } else { "." };
        let (quote_all, trailing, padding) =
            (random.random_bool(0.2), random.random_bool(0.2), if random.random_bool(0.2) { " " } else { "" });
        let line = |cells: &[String]| {
            let needs_quotes = |cell: &str| {
                quote_all || cell.contains([delimiter.chars().next().unwrap(), '\n']) || cell.starts_with('"')
            };
            let spell = |cell: &String| {
                if needs_quotes(cell) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell.clone() }
            };
            cells.iter().map(spell).collect::<Vec<_>>().join(&format!("{padding}{delimiter}{padding}"))
                + if trailing { delimiter } else { "" }
                + end
        };
        let mut text = ["", "\u{feff}", "# made by a test\n", "A title\n\n"].choose(random).unwrap().replace('\n', end);
        let order: [usize; 3] = *[[0, 1, 2], [1, 2, 0], [2, 0, 1]].choose(random).unwrap();
        text += &line(&order.map(|at| ["x", "note", "z"][at].to_owned()));
        let mut want = Vec::new();
        for row in 0..random.random_range(6..60) {
            let x = if row > 3 && random.random_bool(0.1) { f64::NAN } else { random.random_range(-1e4..1e4) };
            let pieces = ["a", "é", "\"", "\"\"", ",", ";", "5\" b", if end == "\r" { "c" } else { "\n7,8,9\n" }];
            let note =
                (0..random.random_range(0..4)).map(|_| *pieces.choose(random).unwrap()).collect::<String>() + "n";
            want.push((
                x.to_bits(),
                note.clone(),
                format!("t, line {}", text.matches(if end == "\r" { '\r' } else { '\n' }).count() + 1),
            ));
            let cells = [x.to_string().replace('.', point), note, row.to_string()];
            text += &line(&order.map(|at| cells[at].clone()));
            if random.random_bool(0.05) {
                text += &(delimiter.repeat(2 * random.random_range(0..2)) + end);
            }
        }
        let text = if random.random() { text.strip_suffix(end).unwrap() } else { &text };
        for chunk_bytes in [1, 7, 63, 64, 65, 300, 1 << 16] {
            on_each_instruction_set(|_| {
                assert_eq!(
                    read_back(text.as_bytes(), chunk_bytes).as_ref().map_err(Error::to_string),
                    Ok(&want),
                    "seed {seed}, chunks of {chunk_bytes}:\n{text}"
                )
            });
        }
    }
}

#[test]
fn rows_longer_than_a_chunks_spare_room_are_joined() {
    let note = "word,\n".repeat(20_000);
    let rows = read_back(format!("x,note\n1,a\n2,\"{note}\"\n3,b\n").as_bytes(), 50_000).unwrap();
    assert_eq!(
        rows.iter().map(|(_, note, line)| (note.len(), &**line)).collect::<Vec<_>>(),
        [(1, "t, line 2"), (120_000, "t, line 3"), (1, "t, line 20004")]
    );
}

#[test]
fn a_total_is_left_out_wherever_the_file_is_cut() {
    let rows: String = (0..40).map(|row| format!("a,{row}\n")).collect();
    for (text, kept) in
        [(format!("note,x\n{rows}Total,780\n\n"), 40), (format!("note,x\ntotal,1\n{rows}Total,780\n"), 42)]
    {
        for chunk_bytes in 12..text.len() + 2 {
            assert_eq!(read_back(text.as_bytes(), chunk_bytes).unwrap().len(), kept, "chunks of {chunk_bytes}");
        }
    }
}
