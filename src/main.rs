//! The `phylopost` command.

fn main() -> std::process::ExitCode {
    // Without a desktop, Mesa's layer that picks the display's GPU prints "error: XDG_RUNTIME_DIR…" twice in a run that
    // succeeds. Only the environment turns it off.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        #[expect(unsafe_code, reason = "no other thread exists yet that could read the environment")]
        unsafe {
            std::env::set_var("NODEVICE_SELECT", "1");
        }
    }
    phylopost::cli::main(std::env::args_os()).into()
}
