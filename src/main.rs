fn main() -> std::process::ExitCode {
    sugarpill::main()
}
