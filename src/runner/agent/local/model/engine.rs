//! One thread that writes every waiting reply at once, a token of each per step.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use candle_core::Tensor;

use super::Llama;
use super::chat::Prompt;
use super::llama::Piece;
use super::memory::Memory;
use crate::base::interrupt;
use crate::base::rng::Rng;
use crate::error::{Error, Result};

/// Prompts are read this many tokens a step, so that a timeout or Ctrl-C is heeded within seconds.
const STEP_TOKENS: usize = 256;
/// The most tokens of prefixes that are kept for later runs.
const PREFIX_TOKENS: usize = 32_768;

#[derive(Clone, Copy)]
pub struct Schedule {
    /// The most replies that are written at once.
    pub sequences: usize,
    shares_prefixes: bool,
}

impl Schedule {
    pub const BATCHED: Self = Self { sequences: 24, shares_prefixes: true };
    pub const PLAIN: Self = Self { sequences: 1, shares_prefixes: false };
}

#[derive(Clone)]
pub struct Request {
    pub prompt: Prompt,
    pub max_tokens: usize,
    pub end_tokens: Vec<u32>,
    /// 0 is greedy.
    pub temperature: f64,
    pub seed: u64,
    /// The time limit, counted from when the request joins the batch and not while it waits.
    pub timeout: Duration,
}

#[derive(Debug, PartialEq)]
pub struct Answer {
    /// Without the token that ended it.
    pub tokens: Vec<u32>,
    pub stop: Stop,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Ended,
    Length,
    TimedOut,
    Interrupted,
}

type Order = (Request, Sender<Result<Answer>>);

/// A handle on the model's thread, which ends when this is dropped.
pub struct Engine(Sender<Order>);

impl Engine {
    pub fn start(model: Llama, schedule: Schedule) -> Self {
        let (orders, inbox) = mpsc::channel();
        std::thread::spawn(move || {
            Batch { model, schedule, prefixes: VecDeque::new(), running: Vec::new() }.serve(&inbox);
        });
        Self(orders)
    }

    pub fn answer(&self, request: Request) -> Result<Answer> {
        let (caller, answer) = mpsc::channel();
        let _ = self.0.send((request, caller));
        answer.recv().unwrap_or_else(|_| Err(failure("its thread has ended")))
    }
}

struct Batch {
    model: Llama,
    schedule: Schedule,
    /// The least recently used comes first.
    prefixes: VecDeque<(Vec<u32>, Rc<Memory>)>,
    running: Vec<Sequence>,
}

struct Sequence {
    request: Request,
    caller: Sender<Result<Answer>>,
    /// The prompt, then the reply so far.
    tokens: Vec<u32>,
    memory: Memory,
    rng: Rng,
    started: Instant,
    stop: Option<Stop>,
}

impl Batch {
    fn serve(mut self, inbox: &Receiver<Order>) {
        while let Ok(first) = inbox.recv() {
            self.admit(first);
            while !self.running.is_empty() {
                while self.running.len() < self.schedule.sequences
                    && let Ok(order) = inbox.try_recv()
                {
                    self.admit(order);
                }
                let stepped = self.step().map_err(failure);
                for sequence in std::mem::take(&mut self.running) {
                    match (
                        &stepped,
                        sequence.stop.or_else(|| cut_short(&sequence.request, sequence.started)),
                    ) {
                        (Ok(()), None) => self.running.push(sequence),
                        (Ok(()), Some(stop)) => sequence.finish(stop),
                        (Err(error), _) => drop(sequence.caller.send(Err(error.clone()))),
                    }
                }
            }
        }
    }

    fn admit(&mut self, (request, caller): Order) {
        let started = Instant::now();
        match self.memory_for(&request, started) {
            Ok(Ok(memory)) => self.running.push(Sequence {
                tokens: request.prompt.tokens.clone(),
                rng: Rng::new(request.seed, &["local model"]),
                stop: None,
                started,
                memory,
                request,
                caller,
            }),
            Ok(Err(stop)) => drop(caller.send(Ok(Answer { tokens: Vec::new(), stop }))),
            Err(cause) => drop(caller.send(Err(failure(cause)))),
        }
    }

    /// A memory that starts with the request's prefix, or why the request ended before that was read.
    fn memory_for(
        &mut self,
        request: &Request,
        started: Instant,
    ) -> candle_core::Result<Result<Memory, Stop>> {
        let (config, Prompt { tokens, shared }) = (&self.model.config, &request.prompt);
        let length = tokens.len() + request.max_tokens;
        if !self.schedule.shares_prefixes || *shared == 0 {
            return Memory::new(config, None, length).map(Ok);
        }
        let tokens = &tokens[..*shared];
        let known = self.prefixes.iter().position(|(known, _)| known == tokens);
        let prefix = match known.and_then(|index| self.prefixes.remove(index)) {
            Some((_, prefix)) => prefix,
            None => {
                let mut memory = Memory::new(config, None, tokens.len())?;
                for tokens in tokens.chunks(STEP_TOKENS) {
                    if let Some(stop) = cut_short(request, started) {
                        return Ok(Err(stop));
                    }
                    self.model.forward(&mut [Piece { tokens, memory: &mut memory }])?;
                }
                Rc::new(memory)
            }
        };
        self.prefixes.push_back((tokens.to_vec(), prefix.clone()));
        while self.prefixes.iter().map(|(tokens, _)| tokens.len()).sum::<usize>() > PREFIX_TOKENS {
            self.prefixes.pop_front();
        }
        Memory::new(config, Some(prefix), length - shared).map(Ok)
    }

    fn step(&mut self) -> candle_core::Result<()> {
        let mut room = STEP_TOKENS;
        let mut pieces = Vec::new();
        for Sequence { tokens, memory, .. } in &mut self.running {
            let unread = &tokens[memory.position()..];
            let length = unread.len().min(room.max(1));
            room = room.saturating_sub(length);
            pieces.push(Piece { tokens: &unread[..length], memory });
        }
        let logits = self.model.forward(&mut pieces)?;
        for (row, sequence) in self.running.iter_mut().enumerate() {
            if sequence.memory.position() == sequence.tokens.len() {
                sequence.extend(&logits.get(row)?)?;
            }
        }
        Ok(())
    }
}

fn cut_short(request: &Request, started: Instant) -> Option<Stop> {
    if interrupt::requested() {
        return Some(Stop::Interrupted);
    }
    (started.elapsed() >= request.timeout).then_some(Stop::TimedOut)
}

impl Sequence {
    fn extend(&mut self, logits: &Tensor) -> candle_core::Result<()> {
        let token = choose(logits, self.request.temperature, &mut self.rng)?;
        if self.request.end_tokens.contains(&token) {
            self.stop = Some(Stop::Ended);
            return Ok(());
        }
        self.tokens.push(token);
        if self.tokens.len() >= self.request.prompt.tokens.len() + self.request.max_tokens {
            self.stop = Some(Stop::Length);
        }
        Ok(())
    }

    fn finish(mut self, stop: Stop) {
        let tokens = self.tokens.split_off(self.request.prompt.tokens.len());
        let _ = self.caller.send(Ok(Answer { tokens, stop }));
    }
}

pub(super) fn choose(logits: &Tensor, temperature: f64, rng: &mut Rng) -> candle_core::Result<u32> {
    let likeliest = logits.argmax(0)?.to_scalar::<u32>()?;
    if temperature <= 0.0 {
        return Ok(likeliest);
    }
    let chances = candle_nn::ops::softmax_last_dim(&(logits / temperature)?)?.to_vec1::<f32>()?;
    let mut left = rng.fraction();
    let drawn = chances.iter().position(|chance| {
        left -= f64::from(*chance);
        left < 0.0
    });
    Ok(drawn.map_or(likeliest, |token| token as u32))
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the local model failed: {cause}"))
        .help("check that its tokenizer, config.json and weights belong together")
}
