//! The library and the command, as users call them.

mod engine;
mod inputs;
mod manual;
mod report;
mod support;
mod validation;
