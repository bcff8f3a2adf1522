//! The checks that repeat the work of `register` and `run`, and so take longer than hashing.

use super::registration::irregular;
use super::study::Check;
use super::{Finding, Promise, run_files, staleness};
use crate::base::files::{self, Tree};
use crate::error::Result;
use crate::format::collection::HOLDOUT;
use crate::format::holdout::{self, HiddenText};
use crate::format::log::{Flag, PATCH, TRANSCRIPT};
use crate::format::skill::Skill;
use crate::format::study::lock::{Folders, LockedArm, Origin};
use crate::format::study::terms::{STARTER_SUITE, SkillSource};
use crate::format::task::{Suite, Task};
use crate::format::transcript::Transcript;
use crate::format::trial::{ON, Role};
use crate::format::versions::Version;
use crate::placebo;

impl Check<'_> {
    /// Finds the lock's tasks as they were registered, in the working tree or else in the history.
    pub fn registered_tasks(&mut self) -> Result<Option<Vec<Task>>> {
        let (lock, history) = (self.lock, self.history);
        let Some(path) = &lock.suite.path else { return Ok(self.private_tasks()) };
        let shown_in = self.collection.path(path);
        let pick = |suite: Tree| -> Option<Vec<Task>> {
            let tasks = lock.suite.tasks.iter();
            tasks
                .map(|locked| {
                    staleness::task(&suite, &locked.name, &shown_in)
                        .filter(|task| task.digest() == locked.digest)
                })
                .collect()
        };
        let now = self.collection.path_inside(path).and_then(|folder| Suite::files_in(&folder));
        if let Some(tasks) = now.ok().and_then(|(files, _)| pick(files)) {
            return Ok(Some(tasks));
        }
        let ever = history.head.into_iter().flat_map(|head| history.graph.back_from(head));
        let tasks = history.search(
            self.repo,
            self.receipt.commits.registered.into_iter().chain(ever),
            path,
            pick,
        )?;
        if tasks.is_none() {
            let gap = "no commit holds the tasks as they were registered, so nothing was checked against them";
            self.receipt.unchecked.push(Promise::Holdout.finding(gap).at(path));
        }
        Ok(tasks)
    }

    /// Reads a private suite. A claim can name any folder of this machine, so only `--regrade` does.
    fn private_tasks(&mut self) -> Option<Vec<Task>> {
        let regrader = self.verifier.options.regrader.as_ref()?;
        let tasks = regrader.private_tasks(self.collection, self.lock);
        let gap = |error| {
            let gap = Promise::Numbers.broken_by(error, self.collection);
            Finding { message: format!("no run was graded again: {}", gap.message), ..gap }
        };
        tasks.map_err(|error| self.receipt.unchecked.push(gap(error))).ok()
    }

    pub fn check_thoroughly(&mut self, mut folders: Folders, tasks: Option<&[Task]>) -> Result<()> {
        self.compare_suite_with_claim();
        if let Some(tasks) = tasks {
            self.compare_with_tasks(tasks);
        }
        let Some(skill) = self.skill(&mut folders)? else { return Ok(()) };
        if self.has_its_generator() {
            self.compare_with_plugin(&skill);
            self.regenerate(&skill, &mut folders);
            self.lint(&skill, &folders, tasks.unwrap_or_default());
        } else {
            let gap = format!(
                "its placebos came from generator {}, so they were checked by digest, and not made or linted again",
                self.lock.generators.placebo
            );
            let gap = Promise::Registration.finding(gap).at(self.lock.study.lock_file());
            self.receipt.unchecked.push(gap);
        }
        self.search_arms(&folders, tasks.unwrap_or_default());
        self.search_transcripts(&folders, tasks.unwrap_or_default());
        Ok(())
    }

    /// Whether this release can make and lint the study's placebos. A new study must let it.
    fn has_its_generator(&self) -> bool {
        self.lock.generators.placebo == Version::CURRENT.generator || self.verifier.options.as_new
    }

    /// Adds a fault, or only a warning for a study from an earlier release: a stricter check must
    /// not void a receipt that was already merged.
    fn fault_if_current(&mut self, is_current: bool, finding: Finding) {
        if is_current || self.verifier.options.as_new {
            self.fault(finding)
        } else {
            self.receipt.warnings.push(finding)
        }
    }

    fn compare_with_tasks(&mut self, tasks: &[Task]) {
        let lock = self.lock;
        if lock.is_private() {
            return;
        }
        if lock.suite.tasks.iter().zip(tasks).any(|(locked, task)| {
            locked.assertions != task.assertions
                || locked.written_by != task.written_by
                || locked.drafted_from != task.drafted_from
        }) {
            self.fault(irregular(lock, "a task's assertions or author are not the task's own"));
        }
        if self.has_its_generator()
            && placebo::avoided_words(tasks) != lock.generators.avoided_words
        {
            self.fault(irregular(
                lock,
                "the words that its placebos avoid are not those of its tasks",
            ));
        }
    }

    /// Warns if the lock's suite is not the claim's. It is not a fault, since a link that led to the
    /// suite may be gone by now, and a private suite may have been published.
    fn compare_suite_with_claim(&mut self) {
        let (lock, claimed) = (self.lock, &self.lock.terms.tasks);
        if !files::stays_inside(claimed) || claimed.starts_with('~') {
            return;
        }
        let named = if claimed == STARTER_SUITE {
            format!("{HOLDOUT}/{STARTER_SUITE}")
        } else {
            claimed.clone()
        };
        let leads_to = self.collection.path(&named).canonicalize().ok();
        let agrees = match &lock.suite.path {
            Some(suite) => *suite == named || leads_to == Some(self.collection.path(suite)),
            // Tasks that start from another repository may be private wherever they lie.
            None if lock.suite.tasks.iter().any(|task| task.source.is_some()) => true,
            None => leads_to.is_none_or(|folder| !folder.starts_with(self.collection.root())),
        };
        if !agrees {
            self.fault_if_current(
                false,
                irregular(lock, &format!("its suite is not `{claimed}`, which the claim names")),
            );
        }
    }

    /// The skill as it was installed, unless it is withheld and was not fetched.
    fn skill(&mut self, folders: &mut Folders) -> Result<Option<Skill>> {
        let lock = self.lock;
        let Some(on) = lock.arm(ON).and_then(|arm| arm.folder.as_ref()) else { return Ok(None) };
        if let SkillSource::Audit(source) = &lock.terms.skill
            && let Some(fetch) = self.verifier.options.fetch
        {
            let whole = fetch(self.collection, source)?;
            let (installed, _) = whole.installed_by(lock)?;
            if installed.files().digest() != on.digest || whole.identity() != lock.skill.identity {
                let fault = format!("the skill that was run is not the one at {}", source.url);
                self.fault(Promise::Registration.finding(fault).at(lock.study.lock_file()));
                return Ok(None);
            }
            folders.insert(on.path.clone(), installed.files().clone());
        }
        let skill =
            folders.get(&on.path).map(|files| Skill::from_tree(files.clone(), &lock.skill.name));
        Ok(skill
            .transpose()
            .map_err(|error| self.fail(Promise::Registration, error.at(&on.path)))
            .ok()
            .flatten())
    }

    /// Checks that the lock hides no part of a plugin that went untested, or that the controls lacked.
    fn compare_with_plugin(&mut self, skill: &Skill) {
        let (lock, hook_texts) = (self.lock, placebo::Context::of_lock(self.lock).hook_texts);
        let plugin = skill.plugin(Some(lock.terms.agent.kind())).ok().flatten();
        if plugin.map(|one| placebo::locked_plugin(&lock.terms, &one, hook_texts))
            != lock.skill.plugin
        {
            let is_current = lock.generators.sugarpill == env!("CARGO_PKG_VERSION");
            self.fault_if_current(
                is_current,
                irregular(lock, "its plugin's parts are not the plugin's own"),
            );
        }
    }

    fn regenerate(&mut self, skill: &Skill, folders: &mut Folders) {
        let lock = self.lock;
        let mut made = match placebo::generated_arms(lock, skill) {
            Ok(made) => made,
            Err(error) => {
                let finding = Promise::Registration
                    .broken_by(error.at(lock.study.placebos_folder()), self.collection);
                return self.fault(finding);
            }
        };
        let generated = lock.arms.iter().filter(|arm| arm.origin == Origin::Generated);
        for (name, locked) in generated.flat_map(LockedArm::folders) {
            if let Some(files) = made.remove(&name).filter(|files| files.digest() == locked.digest)
            {
                folders.insert(locked.path.clone(), files);
            } else {
                let fault = format!(
                    "`{name}` is not what this skill and claim generate: it was edited, or made by another release"
                );
                let help = format!(
                    "register with the release that checks it; a placebo of your own goes beside the generated ones. With runs, {}",
                    self.start_over()
                );
                self.fault(Promise::Registration.finding(fault).at(&locked.path).help(help));
            }
        }
    }

    fn lint(&mut self, skill: &Skill, folders: &Folders, tasks: &[Task]) {
        let lock = self.lock;
        let arms = lock.arms.iter().filter(|arm| arm.role == Role::Placebo);
        let stored =
            arms.flat_map(|arm| arm.folders().map(move |(_, folder)| (arm.origin, folder)));
        let (locked, placebos): (Vec<_>, Vec<_>) = stored
            .filter_map(|(origin, folder)| {
                Some((folder, placebo::Placebo::of(folders.get(&folder.path)?, origin)))
            })
            .unzip();
        let findings = placebo::lint(skill, &placebos, &placebo::Context::of_lock(lock), tasks);
        for (folder, findings) in locked.into_iter().zip(findings) {
            for found in findings.iter().filter(|found| found.fails()) {
                let finding = Promise::Registration
                    .finding(format!("this placebo fails the lint: {found}"))
                    .at(&folder.path);
                self.fault(finding);
            }
        }
    }

    /// Searches the arms for hidden tests, since the search of transcripts excuses what an arm holds.
    fn search_arms(&mut self, folders: &Folders, tasks: &[Task]) {
        let is_current = self.lock.generators.sugarpill == env!("CARGO_PKG_VERSION");
        for (folder, files) in folders {
            if let Some(file) = tasks.iter().find_map(|task| holdout::hidden_file_in(files, task)) {
                let finding =
                    Promise::Holdout.finding("this file handed the hidden tests to the agent");
                self.fault_if_current(
                    is_current,
                    finding.at(format!("{folder}/{file}")).help(self.start_over()),
                );
            }
        }
    }

    /// Searches each run for hidden text again, since a record's flags are only its author's word.
    fn search_transcripts(&mut self, folders: &Folders, tasks: &[Task]) {
        let (collection, lock) = (self.collection, self.lock);
        let given: Vec<&Tree> = folders.values().collect();
        for task in tasks {
            let hidden = std::cell::LazyCell::new(|| HiddenText::of(task, &given));
            for run in self.logs.runs.iter().filter(|run| run.block.task == task.name) {
                let read = |name| run_files::read(collection, lock, run, name).ok();
                let transcript = read(TRANSCRIPT).and_then(|bytes| Transcript::parse(&bytes).ok());
                let Some((transcript, patch)) = transcript.zip(read(PATCH)) else { continue };
                if hidden.flags(&transcript, &patch).contains(&Flag::HoldoutText) {
                    let finding = self.saw_hidden_text().at(self.run_path(&run.id));
                    self.fault_if_current(
                        lock.generators.sugarpill == env!("CARGO_PKG_VERSION"),
                        finding,
                    );
                }
            }
        }
    }
}
