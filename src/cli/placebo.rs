//! `sugarpill placebo`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Format;
use crate::base::files::Tree;
use crate::base::text;
use crate::error::{Error, Exit, Result, shown};
use crate::format::collection::Collection;
use crate::format::skill::{MAIN_FILE, Skill};
use crate::format::versions::Version;
use crate::placebo::{self, Context, Generated, Length, LintFinding, Placebo};
use crate::report::lint;
use crate::report::terminal::{self, Table};
use crate::study::register::Draft;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write the placebos `matched` and `shuffled`
    Generate {
        #[command(flatten)]
        subject: Subject,
        /// With --skill: write DIR/matched and DIR/shuffled
        #[arg(
            long,
            value_name = "DIR",
            conflicts_with = "study",
            required_unless_present = "study"
        )]
        out: Option<PathBuf>,
        /// With --skill: the same seed gives the same bytes [default: 0]
        #[arg(long, conflicts_with = "study")]
        seed: Option<u64>,
    },
    /// Check that placebos hold nothing of the skill's method
    Lint {
        #[command(flatten)]
        subject: Subject,
        /// With --skill: the placebo's folder or file. May be repeated
        #[arg(
            long,
            value_name = "PATH",
            conflicts_with = "study",
            required_unless_present = "study"
        )]
        placebo: Vec<PathBuf>,
        /// With --skill: only warn of orders and advice, as a study does for a placebo of your own
        #[arg(long, conflicts_with = "study")]
        allow_orders: bool,
    },
}

#[derive(clap::Args)]
struct Subject {
    /// The study, which gives the skill, seed, mechanism and tasks
    #[arg(required_unless_present = "skill", conflicts_with_all = ["skill", "mechanism", "trigger"])]
    study: Option<String>,
    /// Instead of a study: a skill's folder, its SKILL.md, or a rules file
    #[arg(long, value_name = "PATH")]
    skill: Option<PathBuf>,
    /// With --skill: terms that no placebo may hold, separated by commas
    #[arg(long, value_name = "TERMS", value_delimiter = ',')]
    mechanism: Vec<String>,
    /// With --skill: the placebos' description, where the skill's own gives its method away
    #[arg(long, value_name = "TEXT")]
    trigger: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// A placebo's folder, and what the lint found in it.
type Checked = (PathBuf, Vec<LintFinding>);

impl Subject {
    fn draft(&self) -> Result<Draft> {
        let collection = Collection::find()?;
        Draft::load(&collection, &collection.study(self.study.as_deref().unwrap_or_default())?)
    }

    fn context(&self, seed: u64) -> Context<'_> {
        Context {
            seed,
            mechanism: &self.mechanism,
            trigger: self.trigger.as_deref(),
            ..Context::default()
        }
    }
}

pub fn run(args: Args) -> Result<Exit> {
    match args.action {
        Action::Generate { subject, out, seed } => {
            if let Some((path, out)) = subject.skill.as_deref().zip(out) {
                let skill = Skill::read(path)?.installed(&[])?.0;
                let context = subject.context(seed.unwrap_or(0));
                let mut generated =
                    placebo::generate(&skill, &context).map_err(|error| error.at(path))?;
                generated.warn_of_scripts(&skill);
                generated.write(path, &out)?;
                print_generated(&skill, &generated, &out, subject.format)
            } else {
                let draft = subject.draft()?;
                print_generated(
                    &draft.skill,
                    &draft.write_placebos()?,
                    &draft.placebos_folder(),
                    subject.format,
                )
            }
        }
        Action::Lint { subject, placebo, allow_orders } => {
            let context = subject.context(0);
            let linted = match &subject.skill {
                Some(path) => lint_paths(
                    &Skill::read(path)?.installed(&[])?.0,
                    placebo,
                    &context,
                    allow_orders,
                )?,
                None => lint_study(&subject.draft()?)?,
            };
            Ok(print_findings(&linted, subject.format))
        }
    }
}

fn lint_paths(
    skill: &Skill,
    paths: Vec<PathBuf>,
    context: &Context,
    allows_orders: bool,
) -> Result<Vec<Checked>> {
    let texts = paths.iter().map(|path| Skill::read(path)).collect::<Result<Vec<_>>>()?;
    let placebos: Vec<_> =
        texts.iter().map(|text| Placebo { files: text.files(), allows_orders }).collect();
    let folder =
        |path: PathBuf| if path.ends_with(MAIN_FILE) { path.with_file_name("") } else { path };
    Ok(paths.into_iter().map(folder).zip(placebo::lint(skill, &placebos, context, &[])).collect())
}

fn lint_study(draft: &Draft) -> Result<Vec<Checked>> {
    let linted = draft.lint_placebos()?;
    if linted.is_empty() {
        return Err(Error::new("there are no placebos yet")
            .at(draft.placebos_folder())
            .help(format!("run `sugarpill placebo generate {}`", draft.study)));
    }
    Ok(linted.into_iter().map(|placebo| (placebo.folder, placebo.findings)).collect())
}

fn print_findings(linted: &[Checked], format: Format) -> Exit {
    let passes = |findings: &[LintFinding]| !findings.iter().any(LintFinding::fails);
    let passed = linted.iter().all(|(_, findings)| passes(findings));
    match format {
        Format::Text => linted
            .iter()
            .for_each(|(folder, findings)| terminal::print(lint::render(folder, findings))),
        Format::Json => {
            let placebo = |(folder, findings): &Checked| {
                let path = shown(folder).to_string_lossy().into_owned();
                json!({"path": path, "passed": passes(findings), "findings": findings})
            };
            terminal::print_json(&json!({
                "passed": passed,
                "lint_version": Version::CURRENT.generator,
                "placebos": linted.iter().map(placebo).collect::<Vec<_>>(),
            }));
        }
    }
    Exit::fine_if(passed)
}

fn print_generated(
    skill: &Skill,
    generated: &Generated,
    folder: &Path,
    format: Format,
) -> Result<Exit> {
    let mut table = Table::new(["arm", ">words", ">tokens", ">files", "folder"]);
    let mut row = |arm: &str, files: &Tree, folder: Option<PathBuf>| -> Result<serde_json::Value> {
        let Length { words, tokens } =
            Length::of(Skill::from_tree(files.clone(), skill.name())?.text());
        let path = folder.map(|folder| shown(&folder).to_string_lossy().into_owned());
        table.row([
            arm.to_owned(),
            words.to_string(),
            tokens.to_string(),
            files.len().to_string(),
            text::one_line(path.as_deref().unwrap_or_default()),
        ]);
        Ok(
            json!({"arm": arm, "path": path, "words": words, "tokens": tokens, "files": files.len(), "digest": files.digest()}),
        )
    };
    let on = row(crate::format::trial::ON, skill.files(), None)?;
    let placebos = generated.folders().into_iter();
    let placebos = placebos.map(|(name, files)| row(&name, files, Some(folder.join(&name))));
    let placebos = placebos.collect::<Result<Vec<_>>>()?;
    generated.warnings.iter().for_each(terminal::warn);
    match format {
        Format::Text => {
            let kept = generated
                .kept_description
                .as_deref()
                .map(|kept| terminal::wrap("Kept of the description: ", &text::one_line(kept)));
            terminal::print(format!("{table}\n{}", kept.unwrap_or_default()));
        }
        Format::Json => terminal::print_json(&json!({
            "generator_version": Version::CURRENT.generator,
            "skill": on,
            "placebos": placebos,
            "kept_description": generated.kept_description,
            "warnings": generated.warnings,
        })),
    }
    Ok(Exit::Fine)
}
