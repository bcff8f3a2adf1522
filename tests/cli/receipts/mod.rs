//! `verify`, `withdraw` and `gate`, on real git repositories.

mod attempts;
mod fixture;
mod forgery;
mod gate;
mod gated_skills;
mod honest;
mod policy;
mod regrade;
mod storage;
mod tampering;
mod withdraw;
