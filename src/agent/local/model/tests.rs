use super::*;
use crate::agent::local::source::Source;
use candle_core::{Device, Tensor};
use std::path::Path;
use std::time::Instant;

#[test]
#[ignore]
fn micro() {
    let ws: Vec<Tensor> = (0..40)
        .map(|_| Tensor::ones((2560, 960), candle_core::DType::F32, &Device::Cpu).unwrap())
        .collect();
    let wt: Vec<Tensor> = (0..40)
        .map(|_| Tensor::ones((960, 2560), candle_core::DType::F32, &Device::Cpu).unwrap())
        .collect();
    let cpu = || {
        let u = nix::sys::resource::getrusage(nix::sys::resource::UsageWho::RUSAGE_SELF).unwrap();
        use nix::sys::time::TimeValLike;
        (u.user_time() + u.system_time()).num_milliseconds()
    };
    for rows in [1, 2, 4, 8, 16, 24, 50, 128, 256] {
        let x = Tensor::ones((rows, 960), candle_core::DType::F32, &Device::Cpu).unwrap();
        let a = cpu();
        for w in &ws {
            x.matmul(&w.t().unwrap()).unwrap();
        }
        let b = cpu();
        for w in &wt {
            x.matmul(w).unwrap();
        }
        let c = cpu();
        for w in &ws {
            w.matmul(&x.t().unwrap()).unwrap().t().unwrap().contiguous().unwrap();
        }
        let d = cpu();
        println!("{rows}: {} {} {}", b - a, c - b, d - c);
    }
    let t = Instant::now();
    for _ in 0..1000 {
        candle_core::utils::get_num_threads();
    }
    println!("{:?}", t.elapsed());
}

#[test]
#[ignore]
fn pilot() {
    let files = Source::parse(crate::agent::local::DEFAULT_MODEL, Path::new("/none"))
        .unwrap()
        .files()
        .unwrap();
    let config = Config::read(&files.folder).unwrap();
    let chat = Chat::read(&files, &config).unwrap();
    let t = Instant::now();
    let engine = Engine::start(Llama::load(&config, &files).unwrap(), Schedule::BATCHED);
    println!("load {:?}", t.elapsed());
    let text = std::fs::read_to_string("/tmp/local-pilot.txt").unwrap();
    std::thread::scope(|s| {
        for line in text.lines() {
            let (chat, engine) = (&chat, &engine);
            s.spawn(move || {
                let a = engine
                    .answer(Request {
                        prompt: chat.prompt(None, line).unwrap(),
                        max_tokens: 24,
                        end_tokens: chat.end_tokens.clone(),
                        temperature: 0.0,
                        seed: 0,
                        deadline: None,
                    })
                    .unwrap();
                println!("{line} => {:?} {}", chat.text(&a.tokens).unwrap(), a.tokens.len());
            });
        }
    });
    println!("{:?}", t.elapsed());
}
