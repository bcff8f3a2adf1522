//! Whether the base's history shows that pull requests are squashed.

use std::sync::LazyLock;

use regex::Regex;

use super::Review;
use crate::error::Result;

/// How many of the base's latest commits are read, and how many pull requests among them count.
const COMMITS_READ: usize = 200;
const PULL_REQUESTS_COUNTED: usize = 10;
/// Fewer may be commits that only refer to an issue.
const FEWEST_SQUASHES: usize = 3;

/// What GitHub, GitLab, Bitbucket and Azure DevOps write in the message of a commit that they make.
static BY_FORGE: LazyLock<Regex> = LazyLock::new(|| {
    let subject = r"\A(Merge pull request |Merged PR \d|.*\((pull request )?[#!]\d+\) *(\r?\n|\z))";
    Regex::new(&format!(r"{subject}|\nSee merge request ")).expect("a valid pattern")
});

impl Review<'_> {
    /// Whether most of the latest pull requests came into the base as one commit with one parent.
    pub(super) fn base_squashes(&self) -> Result<bool> {
        let mut parents = Vec::new();
        for state in self.base.mainline.iter().rev().take(COMMITS_READ) {
            let commit = self.repo.git.find_commit(self.history.graph[*state].id)?;
            if BY_FORGE.is_match(&String::from_utf8_lossy(commit.message_bytes())) {
                parents.push(commit.parent_count());
            }
        }
        parents.truncate(PULL_REQUESTS_COUNTED);
        let squashes = parents.iter().filter(|parents| **parents == 1).count();
        Ok(squashes >= FEWEST_SQUASHES && 2 * squashes > parents.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_forges_own_message_marks_a_pull_request() {
        for message in [
            "Add a skill (#12)\n\nMore.\n",
            "Merge pull request #12 from ann/skill\n",
            "Add a skill\n\nSee merge request office/skills!12\n",
            "Merged in skill (pull request #12)",
            "Merged PR 12: Add a skill\n",
        ] {
            assert!(BY_FORGE.is_match(message), "{message}");
        }
        for message in ["Fix #12\n", "Add a skill\n\nAs in (#12)\n", "Merge branch 'main' of a\n"] {
            assert!(!BY_FORGE.is_match(message), "{message}");
        }
    }
}
