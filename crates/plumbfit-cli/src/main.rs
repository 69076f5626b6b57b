//! The `plumb` command.

fn main() -> std::process::ExitCode {
    plumbfit_cli::run(std::env::args_os()).into()
}
