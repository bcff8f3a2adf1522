//! Turning a draft into a lock, and into the folders that the lock pins.

use std::collections::BTreeMap;

use super::draft::{Draft, read_skill};
use crate::base::files::{self, Entry, Tree};
use crate::error::{Error, Result};
use crate::format::holdout;
use crate::format::log;
use crate::format::part::Part;
use crate::format::pricing;
use crate::format::skill::{MAIN_FILE, Skill};
use crate::format::study::lock::{
    self, Folders, Generators, LockedArm, LockedBackground, LockedFolder, LockedSkill, LockedSuite,
    LockedTask, ModelPins, Origin,
};
use crate::format::study::schedule;
use crate::format::study::terms::{AgentKind, AgentSpec, Comparison, Delivery};
use crate::format::study::wordings::generated_arm_of;
use crate::format::study::{Lock, arms_of};
use crate::format::trial::{OFF, ON, Role};
use crate::format::versions::Version;
use crate::history::exposure;
use crate::placebo;
use crate::rule::decision;
use crate::runner::agent::{self, local};
use crate::runner::workspace::source;

/// Collects the folders of a lock as it is built.
struct Builder<'a> {
    draft: &'a Draft,
    folders: Folders,
    warnings: Vec<String>,
}

pub struct Locked {
    pub lock: Lock,
    /// The lock's file.
    pub text: String,
    pub folders: Folders,
    pub warnings: Vec<String>,
}

impl Locked {
    /// Changes the lock, and its file and digest with it.
    pub(super) fn amend(&mut self, change: impl FnOnce(&mut Lock)) -> Result<()> {
        change(&mut self.lock);
        self.text = files::json::pretty(&self.lock);
        self.lock = Lock::parse(self.text.as_bytes())?;
        Ok(())
    }
}

impl Draft {
    /// The lock of this draft with these placebos, by name. Nothing is written.
    pub fn lock(&self, placebos: &[(String, Tree)]) -> Result<Locked> {
        let mut builder = Builder { draft: self, folders: Folders::new(), warnings: Vec::new() };
        let arms = builder.arms(placebos)?;
        let background = builder.background()?;
        let earlier_attempts = self.earlier_attempts()?;
        let attempt = earlier_attempts.len() as u32 + 1;
        let lock = Lock {
            version: Version::CURRENT,
            study: self.study.clone(),
            preregistration: self.claim.digest(),
            attempt,
            earlier_attempts,
            terms: self.terms.clone(),
            skill: self.locked_skill()?,
            arms,
            background,
            suite: self.locked_suite()?,
            generators: Generators {
                sugarpill: env!("CARGO_PKG_VERSION").into(),
                rng: "chacha8".into(),
                placebo: Version::CURRENT.generator,
                lint: Version::CURRENT.generator,
                schedule: schedule::VERSION,
                avoided_words: self.avoided_words.clone(),
            },
            schedule: decision::lock_schedule(&self.terms, self.suite.tasks.len(), attempt),
            update: None,
            previous_margins: BTreeMap::new(),
            prices: self.prices()?,
            model_files: self.model_files()?,
            pilot_runs: self.pilot_runs()?,
            warnings: Vec::new(),
            digest: files::Digest::of([]),
        };
        if lock.planned_runs() > lock::MAX_RUNS {
            let fault = Error::new(format!(
                "{} runs are past the limit of {}",
                lock.planned_runs(),
                lock::MAX_RUNS
            ));
            return Err(self
                .claim
                .blame(&["trials"], fault.help("use fewer trials, tasks or models")));
        }
        let text = files::json::pretty(&lock);
        Ok(Locked {
            lock: Lock::parse(text.as_bytes())?,
            text,
            folders: builder.folders,
            warnings: builder.warnings,
        })
    }

    fn pilot_runs(&self) -> Result<Option<usize>> {
        let runs = log::pilots(&self.collection, &self.study)?;
        Ok(Some(runs.iter().filter(|run| run.passed().is_some()).count()).filter(|runs| *runs > 0))
    }

    fn locked_skill(&self) -> Result<LockedSkill> {
        let mut left_out = self.left_out.clone();
        let body_only = self.terms.delivery == Delivery::Rules;
        if body_only && self.plugin.is_none() {
            let bundled = self
                .skill
                .files()
                .iter()
                .map(|(name, _)| name)
                .filter(|name| !name.eq_ignore_ascii_case("SKILL.md"));
            left_out.extend(bundled.map(str::to_owned));
        }
        let (name, identity) = (self.skill.name().to_owned(), self.whole_skill.identity());
        if let Some(plugin) = self.plugin.as_ref().filter(|_| body_only) {
            let given: Vec<_> =
                plugin.members_of(Part::Skills).map(|one| one.path_of(MAIN_FILE)).collect();
            let paths = self.skill.files().iter().map(|(path, _)| path.to_owned());
            left_out.extend(paths.filter(|path| !given.contains(path)));
        }
        let hook_texts = self.hook_texts()?;
        Ok(LockedSkill {
            plugin: self
                .plugin
                .as_ref()
                .map(|one| placebo::locked_plugin(&self.terms, one, hook_texts)),
            name,
            identity,
            left_out,
            excluded: self.whole_skill.excluded_digest(&self.terms.exclude)?,
            has_scripts: self.skill.has_scripts() && !body_only,
        })
    }

    fn locked_suite(&self) -> Result<LockedSuite> {
        let exposures = exposure::of_tasks(
            &self.collection,
            self.history()?,
            (&self.study, &self.terms, &self.whole_skill),
            &self.suite.tasks,
        )?;
        let tasks = self.suite.tasks.iter().zip(exposures).map(|(task, (exposure, written))| {
            Ok(LockedTask {
                name: task.name.clone(),
                digest: task.digest(),
                source: source::digest(task)?,
                context: task.container.as_ref().map(|container| container.context.digest()),
                network: task.agent_network.clone(),
                written_by: task.written_by.clone(),
                drafted_from: task.drafted_from,
                replaces: task.replaces.clone(),
                assertions: if self.suite_path.is_some() {
                    task.assertions.clone()
                } else {
                    Vec::new()
                },
                exposure: Some(exposure),
                written: Some(written),
            })
        });
        Ok(LockedSuite { path: self.suite_path.clone(), tasks: tasks.collect::<Result<_>>()? })
    }

    /// The study's agent, then its judges'.
    fn agents(&self) -> impl Iterator<Item = &AgentSpec> {
        std::iter::once(&self.terms.agent).chain(self.terms.judge.iter().map(|judge| &judge.agent))
    }

    fn prices(&self) -> Result<BTreeMap<String, pricing::Price>> {
        let policy = self.collection.policy()?;
        let mut prices = BTreeMap::new();
        for agent in self.agents() {
            for model in &agent.models {
                let own = self.terms.prices.get(model).or(policy.prices.get(model)).copied();
                let price = own.or_else(|| pricing::for_agent(agent.kind(), model));
                let reports_its_own = agent.kind().reports_cost() || agent.kind().is_free();
                let cost_decides = self
                    .terms
                    .rule
                    .primary
                    .iter()
                    .any(|primary| primary.metric == crate::format::trial::metric::COST_USD);
                if price.is_none()
                    && !reports_its_own
                    && (self.terms.budget_usd.is_some() || cost_decides)
                {
                    let fault = Error::new(format!(
                        "the price of `{model}` is not known, so its cost cannot be capped or compared"
                    ));
                    let fix = format!(
                        "add `prices: {{\"{model}\": {{input: ..., output: ...}}}}`, in US dollars per million tokens"
                    );
                    return Err(self.claim.blame(&["agent", "models"], fault.help(fix)));
                }
                prices.extend(price.map(|price| (model.clone(), price)));
            }
        }
        Ok(prices)
    }

    fn model_files(&self) -> Result<ModelPins> {
        let models = self
            .agents()
            .filter(|agent| agent.kind() == AgentKind::Local)
            .flat_map(|agent| &agent.models);
        models
            .map(|model| Ok((model.clone(), local::pin(model, self.collection.root())?)))
            .collect()
    }
}

impl Builder<'_> {
    fn keep(&mut self, path: String, files: Tree, from_skill: bool) -> LockedFolder {
        let withheld = from_skill && self.draft.is_withheld();
        let folder = LockedFolder {
            path: path.clone(),
            digest: files.digest(),
            files: files.file_digests(),
            withheld,
        };
        self.folders.insert(path, files);
        folder
    }

    fn copy(&mut self, name: &str, files: Tree, from_skill: bool) -> LockedFolder {
        self.keep(format!("{}/{name}", self.draft.study.copies_folder()), files, from_skill)
    }

    /// Refuses a skill that holds the hidden tests, or that the agent would silently drop or cut.
    fn check(&mut self, skill: &Skill, delivery: Delivery, keys: &[&str]) -> Result<()> {
        let Draft { terms, suite, claim, .. } = self.draft;
        if delivery == Delivery::Rules && skill.body().trim().is_empty() {
            let fault = Error::new("this skill has no body, so its arm would be the same as `off`");
            return Err(claim.blame(keys, fault.help("write its rules below the frontmatter")));
        }
        for task in &suite.tasks {
            let Some(file) = holdout::hidden_file_in(skill.files(), task) else { continue };
            let fault =
                format!("its `{file}` would hand the hidden tests of `{}` to the agent", task.name);
            let fix = match keys {
                ["skill"] => "list that folder under `exclude`, or take it out of the skill",
                _ => "take it out of that skill",
            };
            return Err(claim.blame(keys, Error::new(fault).help(fix)));
        }
        let blame =
            |error: Error| if error.path.is_some() { error } else { claim.blame(keys, error) };
        let warnings = match skill.plugin(Some(terms.agent.kind())).map_err(blame)? {
            Some(_) if keys[0] == "background" => {
                return Err(blame(Error::new("is a plugin").help("list its skills one by one")));
            }
            Some(plugin) => self.draft.check_plugin(&plugin, keys)?,
            None => agent::check(&terms.agent, delivery, skill, &suite.tasks).map_err(blame)?,
        };
        for warning in warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        Ok(())
    }

    fn arms(&mut self, placebos: &[(String, Tree)]) -> Result<Vec<LockedArm>> {
        let draft = self.draft;
        let arm = |name: &str, role, origin, folder| LockedArm {
            name: name.to_owned(),
            role,
            origin,
            delivery: None,
            folder,
            wordings: Vec::new(),
        };
        self.check(&draft.skill, draft.terms.delivery, &["skill"])?;
        let mut arms = vec![arm(OFF, Role::Off, Origin::Nothing, None)];
        for (name, files) in placebos.iter().filter(|(name, _)| draft.terms.runs_placebo(name)) {
            let generated = generated_arm_of(name, Version::CURRENT);
            // An agent that dropped a placebo would make it a second `off`.
            if draft.plugin.is_none() {
                let placebo = Skill::from_tree(files.clone(), draft.skill.name())?;
                agent::check(
                    &draft.terms.agent,
                    draft.terms.delivery,
                    &placebo,
                    &draft.suite.tasks,
                )
                .map_err(|error| error.at(draft.placebos_folder().join(name)))?;
            }
            let folder = self.keep(
                format!("{}/{name}", draft.study.placebos_folder()),
                files.clone(),
                generated.is_some(),
            );
            arms.push(arm(
                name,
                Role::Placebo,
                if generated.is_some() { Origin::Generated } else { Origin::Author },
                Some(folder),
            ));
        }
        let on = self.copy(ON, draft.skill.files().clone(), true);
        arms.push(arm(ON, Role::On, Origin::Skill, Some(on.clone())));
        for (name, role) in arms_of(&draft.terms) {
            let name = name.as_str();
            let Some(comparison) = draft.terms.compare.get(name) else { continue };
            let keys = ["compare", name];
            let (origin, delivery, folder) = match comparison {
                Comparison::Path(path) => {
                    let other = match role {
                        Role::Previous => draft.previous(path)?,
                        _ => {
                            read_skill(&draft.collection, &draft.claim, &keys, path)?
                                .installed(&[])?
                                .0
                        }
                    };
                    self.check(&other, draft.terms.delivery, &keys)?;
                    (Origin::Author, None, Some(self.copy(name, other.files().clone(), false)))
                }
                Comparison::Instruction(sentence) => {
                    let files =
                        Tree::from_iter([("SKILL.md", Entry::file(format!("{sentence}\n")))]);
                    (Origin::Author, Some(Delivery::Rules), Some(self.copy(name, files, false)))
                }
                Comparison::Forced => (Origin::Skill, Some(Delivery::Forced), Some(on.clone())),
                Comparison::SelfWritten => (Origin::Agent, None, None),
                Comparison::Reordered | Comparison::ScriptsOnly => {
                    let files = placebo::comparison_arm(comparison, &draft.skill, &draft.terms)
                        .map_err(|error| draft.claim.blame(&keys, error))?;
                    (Origin::Generated, None, files.map(|files| self.copy(name, files, true)))
                }
            };
            arms.push(LockedArm { delivery, ..arm(name, role, origin, folder) });
        }
        Ok(arms)
    }

    fn background(&mut self) -> Result<Vec<LockedBackground>> {
        let draft = self.draft;
        let mut background: Vec<LockedBackground> = Vec::new();
        for (index, path) in draft.terms.background.iter().enumerate() {
            let keys = ["background", &index.to_string()];
            let refuse = |fault: String, fix: &str| {
                Err(draft.claim.blame(&keys, Error::new(fault).help(fix)))
            };
            if !draft.terms.agent.kind().has_tools() {
                return refuse(
                    "the `local` agent has no tools to load a background skill with".into(),
                    "remove `background`",
                );
            }
            let (skill, _) =
                read_skill(&draft.collection, &draft.claim, &keys, path)?.installed(&[])?;
            let name = skill.name().to_owned();
            if name == draft.skill.name() || skill.resembles(&draft.skill) {
                return refuse(
                    format!("`{path}` would hand the skill under test to the controls"),
                    "remove it, or list it under `compare`",
                );
            }
            if background.iter().any(|other| other.name == name) {
                return refuse(format!("two background skills are named `{name}`"), "keep one");
            }
            self.check(&skill, Delivery::Skill, &keys)?;
            let folder = self.copy(&format!("background/{name}"), skill.files().clone(), false);
            background.push(LockedBackground { name, folder });
        }
        Ok(background)
    }
}
