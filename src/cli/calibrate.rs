//! `sugarpill calibrate`.

use super::Format;
use crate::error::{Exit, Result};
use crate::report::{self, terminal};
use crate::rule::calibrate::calibrate;

#[derive(clap::Args)]
pub struct Args {
    /// Simulated studies for each scenario and size
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    studies: u32,
    /// The same seed gives the same tables
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let calibration = calibrate(args.studies, args.seed, |scenario| {
        terminal::note(format!("simulating {scenario}"))
    });
    match args.format {
        Format::Json => terminal::print_json(&calibration),
        Format::Text => terminal::print(report::verdict::calibration::render(&calibration)),
    }
    Ok(Exit::fine_if(calibration.holds))
}
