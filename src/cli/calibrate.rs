//! `sugarpill calibrate`.

use crate::error::{Error, Exit, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<Exit> {
    Err(Error::new("`calibrate` is not built yet"))
}
