//! Finds what the policy does not reach, so that the gate never passes a skill in silence.

use super::Review;
use crate::base::text::count;
use crate::error::Result;
use crate::format::collection::{POLICY, SKILLS};
use crate::format::policy::Mode;
use crate::history::gated_skills::{GatedSkills, Scope};
use crate::history::order::Objects;
use crate::receipt::verify::{Finding, Promise};

const HOW_TO_REACH: &str =
    "add its place to the policy's `skills`, or exclude it there with a `!` glob";

impl Review<'_> {
    pub(super) fn check_coverage(
        &self,
        tip: &GatedSkills,
        merged: &GatedSkills,
        faults: &mut Vec<Finding>,
        warnings: &mut Vec<Finding>,
    ) -> Result<()> {
        let at = |finding: &Finding, path: &str| {
            finding.clone().at(self.repo.path_from_collection(path))
        };
        let is_changed = |path: &&String| !merged.has_same_ids(tip, path);
        let loose = Promise::Receipt.finding(
            "this file belongs to no skill, so a receipt covers it only if a skill links to it",
        );
        warnings.extend(merged.loose().iter().filter(is_changed).map(|path| at(&loose, path)));
        let ungated = Promise::Policy
            .finding("this skill was added or changed, but the policy does not gate it")
            .help(HOW_TO_REACH);
        warnings.extend(merged.ungated().iter().filter(is_changed).map(|path| at(&ungated, path)));
        self.check_globs(merged, faults, warnings)?;
        self.check_move(merged, faults, warnings);
        self.check_lookalikes(faults)
    }

    fn check_globs(
        &self,
        merged: &GatedSkills,
        faults: &mut Vec<Finding>,
        warnings: &mut Vec<Finding>,
    ) -> Result<()> {
        let finding = |message: String| Promise::Policy.finding(message).at(POLICY);
        if merged.paths().next().is_some() {
            let idle =
                self.scope.wanted().filter(|glob| !merged.paths().any(|path| glob.covers(path)));
            warnings
                .extend(idle.map(|glob| finding(format!("`{glob}` in `skills` matches no skill"))));
            return Ok(());
        }
        let Some(example) = merged.ungated().first() else {
            warnings.push(finding("the policy matches no skill, so nothing is gated yet".into()));
            return Ok(());
        };
        let skills = count(merged.ungated().len(), "skill");
        let missed = finding(format!(
            "the policy matches none of this repository's {skills}, such as `{example}`"
        ));
        // The change that fixes the policy must be able to pass.
        let own = self.collection.policy().map(|own| Scope::new(own, &[&self.repo.prefix]));
        let is_fixed = own.is_ok_and(|own| merged.ungated().iter().any(|path| own.covers(path)));
        let fails = self.policy.mode != Mode::Advise && !is_fixed;
        if fails { faults } else { warnings }.push(missed.help(HOW_TO_REACH));
        Ok(())
    }

    /// The base says where the collection is. Moving or hiding its policy must leave nothing ungated.
    fn check_move(
        &self,
        merged: &GatedSkills,
        faults: &mut Vec<Finding>,
        warnings: &mut Vec<Finding>,
    ) {
        let old = &self.base.prefix;
        let new = &self.repo.prefix;
        let graph = &self.history.graph;
        let finding = |message: String| Promise::Policy.finding(message).at(POLICY);
        if **old != *graph[self.base.tip].prefix {
            let fault =
                finding(format!("this new policy would hide the collection's own, {old}{POLICY}"));
            faults.push(fault.help("remove it, or move the whole collection"));
        } else if self.base.fork().is_some_and(|fork| *graph[fork].prefix != **new) {
            let moved = Scope::new(self.policy, &[new]);
            match merged.paths().find(|path| !moved.covers(path)) {
                Some(path) => {
                    let fault = finding(format!(
                        "this change moves the policy away from `{path}`, which nothing would gate"
                    ));
                    faults.push(
                        fault.help("move the whole collection, or leave the policy where it is"),
                    );
                }
                None => warnings
                    .push(finding(format!("this change moves the collection from {old}{POLICY}"))),
            }
        }
    }

    /// Finds folders such as `Skills/`. A clone on macOS or Windows would merge them into `skills/`.
    fn check_lookalikes(&self, faults: &mut Vec<Finding>) -> Result<()> {
        let mut objects = Objects::new(self.repo)?;
        let graph = &self.history.graph;
        let head = objects.listing(self.history.head.and_then(|head| graph[head].root))?;
        let fork = objects.listing(self.base.fork().and_then(|fork| graph[fork].root))?;
        let names = head
            .differences(&fork)
            .into_iter()
            .filter_map(|(now, _)| Some(String::from_utf8_lossy(now?.name)));
        let is_lookalike =
            |name: &str| name != SKILLS && name.to_uppercase().to_lowercase() == SKILLS;
        let is_gated = |name: &str| self.scope.covers(&format!("{}{name}", self.repo.prefix));
        let has_both = head.get(SKILLS).is_some();
        for name in names.filter(|name| is_lookalike(name) && (has_both || !is_gated(name))) {
            let fault = Promise::Receipt
                .finding(format!("this is {SKILLS}/ wherever letter case is ignored"));
            faults.push(fault.at(name).help(format!("move what it holds into {SKILLS}/")));
        }
        Ok(())
    }
}
