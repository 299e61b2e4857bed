//! The `phylopost` command.

fn main() -> std::process::ExitCode {
    phylopost::cli::main(std::env::args_os()).into()
}
