//! `sugarpill verdict`.

use serde_json::json;

use super::Format;
use crate::error::{Exit, Result};
use crate::format::collection::Collection;
use crate::format::study::StudyName;
use crate::receipt::failures::Failures;
use crate::receipt::verdict::{self, Verdict};
use crate::report::{self, terminal};
use crate::rule::decision::Decision;

#[derive(clap::Args)]
pub struct Args {
    /// The study's name
    study: String,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Output {
    /// Show every table, task, failed check and remark
    #[arg(long)]
    pub all: bool,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

impl Output {
    /// Prints a study's verdict and, short of an admission, what the skill's failed runs share.
    pub fn print_with_failures(
        &self,
        collection: &Collection,
        study: &StudyName,
        verdict: &Verdict,
    ) -> Result<()> {
        let failures = match verdict.decision {
            Decision::Admit => None,
            Decision::Reject | Decision::Incomplete => Failures::of(collection, study)?,
        };
        match (failures, self.format) {
            (None, _) => self.print(verdict),
            (Some(failures), Format::Json) => {
                let mut all = json!(verdict);
                all["failures"] = json!(failures);
                terminal::print_json(&all);
            }
            (Some(failures), Format::Text) => {
                self.print(verdict);
                terminal::print(format!("\n{}", report::failures::render(study, &failures)));
            }
        }
        Ok(())
    }

    pub fn print(&self, verdict: &Verdict) {
        match self.format {
            Format::Json => terminal::print_json(verdict),
            Format::Text if self.all => terminal::print(report::verdict::render_all(verdict)),
            Format::Text => terminal::print(report::verdict::render(verdict)),
        }
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = super::collection_to_read()?;
    let study = collection.study(&args.study)?;
    let verdict = verdict::read(&collection, &study)?;
    args.output.print_with_failures(&collection, &study, &verdict)?;
    report::verdict::next_step(&verdict).into_iter().for_each(terminal::note);
    Ok(verdict.exit())
}
