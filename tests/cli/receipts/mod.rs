//! `verify`, `withdraw` and `gate`, on real git repositories.

mod archive;
mod attempts;
mod choices;
mod fixture;
mod forgery;
mod gate;
mod gated_skills;
mod honest;
mod modes;
mod policy;
mod regrade;
mod signing;
mod storage;
mod tampering;
mod upkeep;
mod withdraw;
