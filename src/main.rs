fn main() -> std::process::ExitCode {
    // Without this variable the local model's library counts the cores again for every matrix product.
    if let (None, Ok(cores)) =
        (std::env::var_os("RAYON_NUM_THREADS"), std::thread::available_parallelism())
    {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("RAYON_NUM_THREADS", cores.to_string()) };
    }
    sugarpill::main()
}
