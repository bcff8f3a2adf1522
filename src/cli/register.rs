//! `sugarpill register`.

use crate::error::{Error, Exit, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<Exit> {
    Err(Error::new("`register` is not built yet"))
}
