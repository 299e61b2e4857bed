//! The library and the command, as users call them.

mod engine;
mod inputs;
mod layers;
mod manual;
mod report;
mod support;
mod validation;
