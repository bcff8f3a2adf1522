//! Which studies are of which skill, through edits and renames.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Label, StudyStanding};
use crate::base::files::Digest;
use crate::error::Result;
use crate::format::collection::Collection;
use crate::format::policy::Policy;
use crate::format::skill::edit::Edit;
use crate::format::study::Lock;
use crate::history::gated_skills::{self, GatedPlugin, GatedSkill};
use crate::receipt::verify;

/// A skill and its studies. Each study is given by its place in a list that has the oldest first.
#[derive(Default)]
pub struct Lineage {
    pub name: String,
    pub is_audit: bool,
    /// `None` for a skill that was studied, and is not in the collection.
    pub gated: Option<GatedSkill>,
    pub is_removed: bool,
    /// The studies of any version of it.
    pub all: BTreeSet<usize>,
    /// Those that speak of it as it is now: of its bytes, or of them before a rename, upkeep or a minor edit.
    pub current: BTreeSet<usize>,
    /// Each such minor edit, with the identity that the skill had before it.
    pub edits: Vec<(Digest, Edit)>,
}

/// Every gated skill, each plugin that was studied as one, and every other skill that was studied.
pub fn trace(
    collection: &Collection,
    policy: &Policy,
    studies: &[StudyStanding],
) -> Result<Vec<Lineage>> {
    let index = StudyIndex::new(collection, policy, studies);
    let mut lineages = index.gated_skills()?;
    let current: BTreeSet<usize> = lineages.iter().flat_map(|it| it.current.clone()).collect();
    let owners = Owners::of(&lineages, studies);
    let mut outside: BTreeMap<(bool, &str), Lineage> = BTreeMap::new();
    for (place, study) in studies.iter().enumerate().filter(|(it, _)| !current.contains(it)) {
        let lock = study.lock().filter(|_| !study.is_audit());
        let description = index.descriptions.get(&place);
        let lineage = match lock.and_then(|lock| owners.find(collection, lock, description)) {
            Some(owner) => &mut lineages[owner],
            None => {
                // Of a deleted study only its own name is left.
                let name = study.lock().map_or(study.name().as_str(), |lock| &lock.skill.name);
                let is_audit = study.is_audit();
                let new = || Lineage { name: name.to_owned(), is_audit, ..Lineage::default() };
                outside.entry((is_audit, name)).or_insert_with(new)
            }
        };
        lineage.all.insert(place);
    }
    for mut lineage in outside.into_values() {
        lineage.current = latest_version(&lineage.all, studies);
        lineages.push(lineage);
    }
    join_earlier_attempts(collection, &mut lineages, studies);
    Ok(lineages)
}

/// Gives a skill its failed attempts under another name, where their folder is gone.
///
/// An admission stays apart, since only the skill that it tested can be shown as removed.
fn join_earlier_attempts(
    collection: &Collection,
    lineages: &mut Vec<Lineage>,
    studies: &[StudyStanding],
) {
    let mut followers = HashMap::new();
    for (owner, lineage) in lineages.iter().enumerate().filter(|(_, it)| !it.is_audit) {
        for lock in lineage.all.iter().filter_map(|place| studies[*place].lock()) {
            followers.extend(lock.earlier_attempts.iter().map(|earlier| (earlier, owner)));
        }
    }
    let has_moved =
        |lock: &Lock| lock.terms.skill.folder().is_some_and(|it| !collection.path(it).exists());
    // Oldest first, so that a skill that was renamed twice carries all its studies on.
    let mut order: Vec<usize> = (0..lineages.len()).collect();
    order.sort_by_key(|index| lineages[*index].all.last().copied());
    for index in order {
        let lineage = &lineages[index];
        let Some(last) = lineage.all.last().map(|place| &studies[*place]) else { continue };
        let Some(&follower) = followers.get(last.name()) else { continue };
        if lineage.gated.is_none()
            && lineages[follower].all.last() > lineage.all.last()
            && last.lock().is_some_and(has_moved)
            && !lineage.all.iter().any(|place| studies[*place].held())
        {
            let earlier = std::mem::take(&mut lineages[index].all);
            lineages[follower].all.extend(earlier);
        }
    }
    lineages.retain(|lineage| lineage.gated.is_some() || !lineage.all.is_empty());
}

/// The studies of the version by which a skill outside the collection is known: the last that could
/// enter, or else the last that was studied.
fn latest_version(all: &BTreeSet<usize>, studies: &[StudyStanding]) -> BTreeSet<usize> {
    let identity = |place: &usize| studies[*place].lock().map(|lock| lock.skill.identity);
    let standing = || all.iter().filter(|place| studies[**place].label != Label::Withdrawn);
    let last = standing().rfind(|place| studies[**place].admits_its_bytes());
    let version = last.or(standing().next_back()).or(all.last()).map(identity);
    all.iter().copied().filter(|place| Some(identity(place)) == version).collect()
}

/// A study of a version that is close to a gated skill.
struct Neighbour {
    place: usize,
    identity: Digest,
    edit: Edit,
}

/// The studies of the collection's own skills.
struct StudyIndex<'a> {
    collection: &'a Collection,
    policy: &'a Policy,
    studies: &'a [StudyStanding],
    by_bytes: HashMap<Digest, Vec<usize>>,
    /// By the skill's name, and by its description, which a rename keeps.
    by_words: HashMap<String, Vec<usize>>,
    descriptions: HashMap<usize, String>,
}

impl<'a> StudyIndex<'a> {
    fn new(collection: &'a Collection, policy: &'a Policy, studies: &'a [StudyStanding]) -> Self {
        let mut index = Self {
            collection,
            policy,
            studies,
            by_bytes: HashMap::new(),
            by_words: HashMap::new(),
            descriptions: HashMap::new(),
        };
        for (place, study) in studies.iter().enumerate() {
            let Some(lock) = study.lock().filter(|_| !study.is_audit()) else { continue };
            index.by_bytes.entry(lock.skill.identity).or_default().push(place);
            index.by_words.entry(lock.skill.name.clone()).or_default().push(place);
            let tested = verify::tested_skill(lock, collection);
            if let Some(description) = tested.as_ref().and_then(|skill| skill.description()) {
                index.by_words.entry(description.to_owned()).or_default().push(place);
                index.descriptions.insert(place, description.to_owned());
            }
        }
        index
    }

    fn gated_skills(&self) -> Result<Vec<Lineage>> {
        let gated = gated_skills::of_working_tree(self.collection, self.collection.repo()?)?;
        let mut skills: Vec<Lineage> =
            gated.read_all()?.into_iter().map(|it| self.of(it)).collect();
        for lock in self.studies.iter().filter_map(StudyStanding::lock) {
            for GatedPlugin { whole, members } in gated.plugins_of(lock)? {
                if skills.iter().any(|known| known.name == whole.name) {
                    continue;
                }
                let plugin = self.of(whole);
                // An admitted plugin stands for its skills, none of which is admitted alone.
                if self.any_admits(&plugin.current) {
                    let is_member = |skill: &Lineage| {
                        skill.gated.as_ref().is_some_and(|gated| members.contains(&gated.path))
                    };
                    skills.retain(|skill| self.any_admits(&skill.current) || !is_member(skill));
                }
                skills.push(plugin);
            }
        }
        Ok(skills)
    }

    fn of(&self, gated: GatedSkill) -> Lineage {
        let mut current: BTreeSet<usize> = self.of_bytes(gated.digest).iter().copied().collect();
        let neighbours = self.neighbours(&gated, self.any_admits(&current));
        let admitted = neighbours.iter().find(|it| self.studies[it.place].admits_its_bytes());
        // A verdict on the bytes themselves says more than one on their neighbours.
        let is_decided = current.iter().any(|it| self.studies[*it].tested_label.is_evidence());
        let origin = admitted.or(neighbours.first().filter(|_| !is_decided));
        // A version between the admitted one and this may have been rejected, and an edit keeps that.
        let reach = origin.map(|origin| origin.edit.words);
        let is_near = |it: &Neighbour| it.edit.diff.is_empty() || Some(it.edit.words) <= reach;
        let mut edits = Vec::new();
        for Neighbour { place, identity, edit } in neighbours.into_iter().filter(is_near) {
            // A lock can name any identity, so each verdict counts only by its own copy of the skill.
            let is_undecided = |it: &&usize| !self.studies[**it].tested_label.is_evidence();
            current.extend(self.of_bytes(identity).iter().filter(is_undecided).chain([&place]));
            if !edit.diff.is_empty() {
                edits.push((identity, edit));
            }
        }
        Lineage {
            name: gated.name.clone(),
            gated: Some(gated),
            all: current.clone(),
            current,
            edits,
            ..Lineage::default()
        }
    }

    /// The studies with a verdict on a version from which a skill differs only by a rename, upkeep or
    /// a minor edit, closest first. Where its own bytes are admitted, only upkeep is near enough.
    fn neighbours(&self, gated: &GatedSkill, is_admitted: bool) -> Vec<Neighbour> {
        let Ok(skill) = &gated.skill else { return Vec::new() };
        let words = [Some(skill.name()), skill.description().filter(|_| !is_admitted)];
        let alike = words.into_iter().flatten().filter_map(|key| self.by_words.get(key));
        let alike: BTreeSet<usize> = alike.flatten().copied().collect();
        let limit = self.policy.minor_edits.filter(|_| !is_admitted);
        let neighbour = |place: usize| {
            let study = Some(&self.studies[place]).filter(|it| it.tested_label.is_evidence())?;
            let lock = study.lock().filter(|lock| lock.skill.identity != gated.digest)?;
            let tested = verify::tested_skill(lock, self.collection)?;
            let edit = verify::edit_since(lock, &tested, gated, limit).ok()?;
            Some(Neighbour { place, identity: lock.skill.identity, edit })
        };
        let mut neighbours: Vec<_> = alike.into_iter().filter_map(neighbour).collect();
        neighbours.sort_by_key(|neighbour| neighbour.edit.words);
        neighbours
    }

    fn of_bytes(&self, identity: Digest) -> &[usize] {
        self.by_bytes.get(&identity).map_or(&[], Vec::as_slice)
    }

    fn any_admits(&self, places: &BTreeSet<usize>) -> bool {
        places.iter().any(|place| self.studies[*place].admits_its_bytes())
    }
}

/// Finds the gated skill of which a study tested another version.
#[derive(Default)]
struct Owners {
    by_path: HashMap<String, usize>,
    /// By its name, and then by those that it had in its current studies.
    by_name: HashMap<String, usize>,
    by_description: HashMap<String, Vec<usize>>,
}

impl Owners {
    fn of(lineages: &[Lineage], studies: &[StudyStanding]) -> Self {
        let mut owners = Self::default();
        for (owner, lineage) in lineages.iter().enumerate() {
            let Some(gated) = &lineage.gated else { continue };
            let skill = gated.skill.as_ref().ok();
            let name = skill.map_or(gated.name.as_str(), |skill| skill.name());
            owners.by_path.insert(gated.path.clone(), owner);
            owners.by_name.entry(name.to_owned()).or_insert(owner);
            if let Some(description) = skill.and_then(|skill| skill.description()) {
                owners.by_description.entry(description.to_owned()).or_default().push(owner);
            }
        }
        for (owner, lineage) in lineages.iter().enumerate() {
            for lock in lineage.current.iter().filter_map(|place| studies[*place].lock()) {
                owners.by_name.entry(lock.skill.name.clone()).or_insert(owner);
            }
        }
        owners
    }

    fn find(
        &self,
        collection: &Collection,
        lock: &Lock,
        description: Option<&String>,
    ) -> Option<usize> {
        let source = lock.terms.skill.folder()?;
        let path = collection.repo().ok()?.path_from_top(source);
        let named = self.by_path.get(&path).or(self.by_name.get(&lock.skill.name));
        // A skill that was renamed and rewritten has left its folder, and kept its description.
        named.copied().or_else(|| match self.by_description.get(description?)?.as_slice() {
            [only] if !collection.path(source).exists() => Some(*only),
            _ => None,
        })
    }
}
