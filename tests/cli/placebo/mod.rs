//! `sugarpill placebo`, through the real binary.

mod plugins;
mod with_a_study;
mod without_a_study;
mod wordings;
