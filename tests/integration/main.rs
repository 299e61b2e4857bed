//! The library and the command, as users call them.

mod engine;
mod inputs;
mod layers;
mod lists;
mod manual;
mod report;
mod support;
mod validation;
