//! Tests that drive the real binary, in one program so that they link once and share the cores.

mod agents;
mod audit;
mod containers;
mod frozen;
mod interface;
mod layers;
mod local;
mod placebo;
mod publish;
mod receipts;
mod study;
mod support;
mod tasks;
mod testing;
mod verdict;
