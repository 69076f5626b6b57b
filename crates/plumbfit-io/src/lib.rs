//! Files as sources for [`plumbfit`], and writers for its results.
//!
//! ```no_run
//! use plumbfit_io::{Files, ReadOptions};
//!
//! let sales = Files::open(&["sales/*.parquet"], &ReadOptions::default())?;
//! let model = plumbfit::fit("price ~ area + district", &sales)?;
//! plumbfit_io::save_model(&model, "model.json".as_ref())?;
//! # Ok::<(), plumbfit::Error>(())
//! ```

mod deferred;
mod files;
mod formats;
mod input;
mod ipc;
pub mod limits;
mod options;
mod parquet;
mod partitions;
mod paths;
mod table;
mod text;
mod workbook;
mod write;

pub use files::Files;
pub use options::{DateOrder, ReadOptions};
pub use paths::refuse_twice;
pub use write::{Output, RowWriter, load_model, remove_unfinished_files, save_model};
