//! What an agent left behind, and the run folder that is made of it.

use serde::{Deserialize, Serialize};

use crate::base::files::{self, Digest, Entry, Tree};
use crate::error::Result;
use crate::format::log::SandboxGap;
use crate::format::log::{self, AgentStamp, Evidence, Flag, Grading, Judged, Run};
use crate::format::log::{SandboxKind, journal};
use crate::format::study::Lock;
use crate::format::transcript::{Ending, Outage, Transcript};
use crate::format::trial::Block;
use crate::runner::grade::Work;
use crate::runner::workspace::Unlogged;

/// Identifies one try at one arm of one block.
#[derive(Clone)]
pub struct RunKey {
    pub block: Block,
    pub arm: String,
    pub try_number: u32,
    pub position: u32,
    pub seed: u64,
}

impl RunKey {
    pub fn id(&self, lock: &Lock) -> String {
        log::run_id(lock, &self.block, &self.arm, self.try_number)
    }

    /// What the journal gets before the agent starts.
    pub fn start(&self, lock: &Lock) -> journal::Entry {
        let Self { block, arm, try_number, .. } = self.clone();
        journal::Entry::Start { run: self.id(lock), block, arm, try_number }
    }
}

/// The parts of a record that cannot be derived from the transcript and the patch.
#[derive(Serialize, Deserialize)]
pub struct RunMetadata {
    pub agent: AgentStamp,
    pub sandbox: SandboxKind,
    #[serde(default)]
    pub sandbox_gaps: Vec<SandboxGap>,
    pub image: Option<String>,
    #[serde(default)]
    pub unlogged: Vec<String>,
    pub started_at: jiff::Timestamp,
    pub ignored_files: Vec<String>,
    pub flags: Vec<Flag>,
    pub regrade_of: Option<String>,
}

/// The paid part of a run, already redacted.
pub struct AgentOutput {
    pub transcript: Transcript,
    /// The transcript's file, which a regrade must repeat to the byte.
    pub transcript_bytes: Vec<u8>,
    pub patch: Vec<u8>,
    /// The bytes of `git.json` and `actions.jsonl`. An empty one is not written.
    pub git: Vec<u8>,
    pub actions: Vec<u8>,
    /// Only the worker that ran the agent has this.
    pub unlogged: Option<Unlogged>,
    pub metadata: RunMetadata,
}

/// The grader's and the judges' part. A void run has none.
#[derive(Default)]
pub struct Grades {
    pub grading: Option<Grading>,
    pub judged: Option<Judged>,
}

impl AgentOutput {
    /// Reads the agent's files through `file`, which gives the bytes for a name, if it `has` that.
    pub fn read(
        has: impl Fn(&str) -> bool,
        file: impl Fn(&str) -> Result<Vec<u8>>,
        metadata: RunMetadata,
    ) -> Result<Self> {
        let transcript_bytes = file(log::TRANSCRIPT)?;
        let transcript = Transcript::parse_without_events(&transcript_bytes)?;
        let optional = |name| if has(name) { file(name) } else { Ok(Vec::new()) };
        let (patch, git, actions) =
            (file(log::PATCH)?, optional(log::GIT_RECORD)?, optional(log::ACTIONS)?);
        Ok(Self { transcript, transcript_bytes, patch, git, actions, unlogged: None, metadata })
    }

    /// Makes it void, since grading it without its unlogged part could fail work that was right.
    pub fn void_as_incomplete(&mut self) -> Result<()> {
        self.transcript = Transcript::parse(&self.transcript_bytes)?;
        let detail = format!(
            "sugarpill was stopped before the grader got {}",
            self.metadata.unlogged.join(", ")
        );
        self.transcript.summary.ending = Ending::Void { cause: Outage::Interrupted, detail };
        self.transcript_bytes = self.transcript.to_jsonl().into_bytes();
        Ok(())
    }

    pub fn to_grade(&self) -> Work<'_> {
        Work {
            patch: &self.patch,
            reply: &self.transcript.summary.reply,
            git: &self.git,
            actions: &self.actions,
            unlogged: self.unlogged.as_ref(),
        }
    }

    pub fn is_void(&self) -> bool {
        matches!(self.transcript.summary.ending, Ending::Void { .. })
    }

    pub fn files(&self) -> Tree {
        let optional = [(log::GIT_RECORD, &self.git), (log::ACTIONS, &self.actions)];
        let optional = optional.into_iter().filter(|(_, bytes)| !bytes.is_empty());
        let always = [(log::TRANSCRIPT, &self.transcript_bytes), (log::PATCH, &self.patch)];
        optional.chain(always).map(|(name, bytes)| (name, Entry::file(bytes))).collect()
    }

    /// The record, and the files that go beside it.
    pub fn record(&self, lock: &Lock, key: &RunKey, grades: &Grades) -> Result<(Run, Tree)> {
        let (summary, metadata) = (&self.transcript.summary, &self.metadata);
        let (grading, judged) = (grades.grading.as_ref(), grades.judged.as_ref());
        let evidence = Evidence {
            summary,
            patch: &self.patch,
            ignored: &metadata.ignored_files,
            grading,
            judged,
        };
        let (outcome, metrics, ending) = log::derive(lock, &key.block, evidence)?;
        let mut beside = self.files();
        if let Some(grading) = grading {
            beside.insert(log::GRADE_LOG, Entry::file(grading.to_log()));
        }
        if let Some(judged) = judged {
            beside.insert(log::JUDGEMENTS, Entry::file(files::json::pretty(judged)));
        }
        let run = Run {
            version: log::VERSION,
            id: key.id(lock),
            study: lock.study.clone(),
            lock: lock.digest,
            block: key.block.clone(),
            arm: key.arm.clone(),
            try_number: key.try_number,
            outcome,
            metrics,
            ending,
            reply: Digest::of(&summary.reply),
            tokens: summary.tokens,
            reported_cost_usd: summary.reported_cost_usd,
            permission_denials: summary.permission_denials,
            replies: summary.replies,
            position: key.position,
            seed: key.seed,
            agent: metadata.agent.clone(),
            sandbox: metadata.sandbox,
            sandbox_gaps: metadata.sandbox_gaps.clone(),
            image: metadata.image.clone(),
            unlogged: metadata.unlogged.clone(),
            started_at: metadata.started_at,
            regrade_of: metadata.regrade_of.clone(),
            ignored_files: metadata.ignored_files.clone(),
            flags: metadata.flags.clone(),
            judge_cost_usd: judged.and_then(|judged| judged.cost_usd),
            skill: None,
            files: beside.file_digests(),
        };
        Ok((run, beside))
    }
}

impl RunMetadata {
    /// The metadata of a logged run, for grading its work again.
    pub fn regrading(run: &Run) -> Self {
        Self {
            agent: run.agent.clone(),
            sandbox: run.sandbox,
            sandbox_gaps: run.sandbox_gaps.clone(),
            image: run.image.clone(),
            unlogged: run.unlogged.clone(),
            started_at: run.started_at,
            ignored_files: run.ignored_files.clone(),
            flags: run.flags.clone(),
            regrade_of: Some(run.regrade_of.clone().unwrap_or_else(|| run.id.clone())),
        }
    }
}
