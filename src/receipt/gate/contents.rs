//! Checks what a study was made of: that its skill is not an answer key, and that its agent's scripts
//! are the base's.

use std::collections::BTreeSet;

use super::merging::Merged;
use super::{Review, StudyCheck};
use crate::error::Result;
use crate::format::holdout::Answers;
use crate::format::policy::Allowed;
use crate::format::study::Lock;
use crate::format::task::Suite;
use crate::history::order::Objects;
use crate::receipt::verify::{self, Promise};

impl Review<'_> {
    pub(super) fn check_answers(&self, check: &mut StudyCheck, lock: &Lock) -> Result<()> {
        let Some((path, skill)) =
            lock.suite.path.as_ref().zip(verify::tested_skill(lock, self.collection))
        else {
            return Ok(());
        };
        // A suite that cannot be read has made the receipt stale.
        let Ok(mut suite) =
            self.collection.path_inside(path).and_then(|folder| Suite::read(&folder))
        else {
            return Ok(());
        };
        suite.tasks.retain(|task| lock.suite.tasks.iter().any(|locked| locked.name == task.name));
        if let Some(answers) = Answers::in_skill(&skill, &suite.tasks) {
            let finding =
                Promise::Holdout.finding(answers.to_string()).at(lock.study.copies_folder());
            if answers.are_most() { &mut check.unmet } else { &mut check.receipt.warnings }
                .push(finding.help(Answers::HELP));
        }
        Ok(())
    }

    /// A command that the policy allows is allowed with its scripts as the base has them.
    pub(super) fn check_scripts(
        &self,
        check: &mut StudyCheck,
        lock: &Lock,
        merged: &Merged,
        objects: &mut Objects,
    ) -> Result<()> {
        let (allowed, commits) = (&self.policy.require.commands, check.receipt.commits);
        if *allowed == Allowed::Any || lock.terms.commands().next().is_none() {
            return Ok(());
        }
        let own = [
            commits.registered.filter(|_| merged.lock.is_none()),
            commits.first_run,
            commits.last_run,
        ];
        let own: Vec<_> = own
            .into_iter()
            .flatten()
            .filter(|commit| !self.base.has(self.history, *commit))
            .collect();
        let is_separator = |c: char| c.is_whitespace() || "\"'`;|&<>=()".contains(c);
        let words = lock.terms.commands().flat_map(|line| line.split(is_separator));
        let granted = lock.terms.agents().flat_map(|agent| &agent.read);
        let mut edited = BTreeSet::new();
        for (path, may_be_folder) in
            words.map(|word| (word, false)).chain(granted.map(|path| (path.as_str(), true)))
        {
            for commit in own.iter().copied().chain(self.history.head.filter(|_| !own.is_empty())) {
                let id = self.history.id(objects, commit, path)?;
                let is_script =
                    may_be_folder || self.history.file(objects, commit, path)?.is_some();
                // The commit must have it as the base did when the commit branched off, or as it does now.
                let mut states = self.base.mainline.iter().rev().copied();
                let branched = states.find(|state| self.history.graph.reaches(commit, *state));
                let mut is_bases = id == self.history.id(objects, self.base.tip, path)?;
                is_bases |=
                    branched.map(|state| self.history.id(objects, state, path)).transpose()?
                        == Some(id);
                edited.extend((is_script && !is_bases).then_some(path));
            }
        }
        for path in edited {
            let fault = "this study's agent runs this script, and not as the base has it (`require.commands`)";
            let finding = Promise::Policy
                .finding(fault)
                .at(path)
                .help("change the script in a pull request of its own");
            // With `on-base`, merging a registration approves its scripts along with its command.
            let is_up_for_approval = *allowed == Allowed::OnBase && check.receipt.runs.logged == 0;
            if is_up_for_approval { &mut check.unmet } else { &mut check.blocking }.push(finding);
        }
        Ok(())
    }
}
