//! The library and the command, as users call them.

mod inputs;
mod support;
