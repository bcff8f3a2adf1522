//! `sugarpill gate`.

use crate::error::{Error, Exit, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<Exit> {
    Err(Error::new("`gate` is not built yet"))
}
