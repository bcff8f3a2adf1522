fn main() {
    // Cargo cannot see which files `include_dir!` embeds.
    println!("cargo::rerun-if-changed=assets");
    println!("cargo::rerun-if-changed=ci");
}
