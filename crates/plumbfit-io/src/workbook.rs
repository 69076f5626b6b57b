//! Excel and OpenDocument workbooks. A sheet is spelled out as CSV, so that titles, headers and
//! cells mean in it what they mean in a text file, and its rows are that text's lines.

use std::io::{Cursor, Read, Write};

use calamine::{Cell, Data, Reader, Sheets};
use plumbfit::{Error, Note, NoteKind, Result, words};

use crate::{
    ReadOptions,
    input::{Disk, Input},
    limits,
    table::{guarded, unreadable},
    text::{TextTable, write_quoted, write_typed},
};

type Workbook = Sheets<Cursor<bytes::Bytes>>;

pub fn open(disk: &Disk, name: &str, options: &ReadOptions) -> Result<TextTable> {
    let mut bytes = Vec::new();
    disk.at(0).read_to_end(&mut bytes).map_err(|error| unreadable(name, &error))?;
    let mut workbook: Workbook = guarded(name, || calamine::open_workbook_auto_from_rs(Cursor::new(bytes.into())))
        .map_err(|_| {
            Error::data("this is a damaged workbook, or a zip archive, which must be unpacked first").at(name)
        })?;
    let sheets = workbook.sheet_names();
    let visible = workbook.sheets_metadata().iter().filter(|sheet| sheet.visible == calamine::SheetVisible::Visible);
    let candidates = match &options.sheet {
        None => visible.map(|sheet| sheet.name.clone()).collect(),
        Some(wanted) => {
            let by_name = sheets.iter().find(|sheet| sheet.to_lowercase() == wanted.to_lowercase());
            let sheet = by_name.or_else(|| sheets.get(wanted.parse::<usize>().ok()?.checked_sub(1)?));
            vec![
                sheet
                    .ok_or_else(|| {
                        Error::data(format!("there is no sheet `{wanted}`; the sheets are {}", words::names(&sheets)))
                            .at(name)
                    })?
                    .clone(),
            ]
        }
    };
    for (index, sheet) in candidates.iter().enumerate() {
        let cells = guarded(name, || cells_of(&mut workbook, sheet))?;
        if cells.is_empty() {
            continue;
        }
        let text = spell_out(&cells).map_err(|error| error.at(name))?;
        let mut table = TextTable::open(
            Input::Stream(Box::new(Cursor::new(text))),
            name,
            &ReadOptions { delimiter: Some(','), ..options.clone() },
        )?;
        table.is_typed = true;
        if index + 1 < candidates.len() {
            let message = format!(
                "Read the sheet `{sheet}` of {name}, and not {}; choose another with --sheet.",
                words::names(&candidates[index + 1..])
            );
            table.notes.push(Note::new(NoteKind::Skipped, message));
            table.caveat = Some(format!("sheet `{sheet}`; see --sheet"));
        }
        return Ok(table);
    }
    let (empty, all) = (words::names(&candidates), words::names(&sheets));
    Err(Error::data(format!("there is nothing on the sheet {empty}; --sheet chooses among {all}")).at(name))
}

/// The cells that hold something, row by row.
fn cells_of(workbook: &mut Workbook, sheet: &str) -> Result<Vec<Cell<Data>>, calamine::Error> {
    let mut cells = Vec::new();
    if let Sheets::Xlsx(workbook) = workbook {
        // Asking for the whole range would allocate the rectangle out to the farthest stray cell.
        let mut reader = workbook.worksheet_cells_reader(sheet)?;
        while let Some(cell) = reader.next_cell()? {
            cells.push(Cell::new(cell.get_position(), cell.get_value().clone().into()));
        }
    } else {
        let range = workbook.worksheet_range(sheet)?;
        let (top, left) = range.start().unwrap_or_default();
        cells.extend(
            range
                .used_cells()
                .map(|(row, column, value)| Cell::new((top + row as u32, left + column as u32), value.clone())),
        );
    }
    cells.retain(|cell| *cell.get_value() != Data::Empty);
    cells.sort_by_key(Cell::get_position);
    Ok(cells)
}

fn spell_out(cells: &[Cell<Data>]) -> Result<Vec<u8>> {
    let columns = || cells.iter().map(|cell| cell.get_position().1);
    let (left, right) = (columns().min().unwrap_or(0), columns().max().unwrap_or(0));
    let bottom = cells.last().map_or(0, |cell| cell.get_position().0);
    if (u64::from(bottom) + 1).saturating_mul(u64::from(right - left) + 1) > limits::SHEET_CELLS {
        return Err(Error::data(format!(
            "the sheet reaches row {} and column {}, which is more than {} cells. Delete stray cells far from the table.",
            u64::from(bottom) + 1,
            u64::from(right) + 1,
            limits::SHEET_CELLS
        )));
    }
    let (mut text, mut cells) = (Vec::new(), cells.iter().peekable());
    for row in 0..=bottom {
        for column in left..=right {
            while let Some(cell) = cells.next_if(|cell| cell.get_position() == (row, column)) {
                spell(cell.get_value(), &mut text).expect("a vector takes any write");
            }
            text.push(if column == right { b'\n' } else { b',' });
        }
    }
    Ok(text)
}

fn spell(value: &Data, text: &mut Vec<u8>) -> std::io::Result<()> {
    match value {
        Data::String(cell) => write_quoted(text, cell.replace(['\r', '\n'], " ").trim().as_bytes()),
        Data::DateTime(moment) => match moment.as_datetime().filter(|_| moment.is_datetime() && moment.as_f64() >= 1.0)
        {
            Some(moment) if moment.time() == chrono::NaiveTime::MIN => write!(text, "{}", moment.date())?,
            Some(moment) => write!(text, "{moment}")?,
            None => write_typed(text, &moment.as_f64().to_string()),
        },
        other => write_typed(text, &other.to_string()),
    }
    Ok(())
}
