//! `sugarpill placebo`, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod with_a_study;
mod without_a_study;
