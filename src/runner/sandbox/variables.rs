//! Keeping the user's keys out of what the system shows of this process.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;

/// Moves every variable's value out of the memory that this process started with. macOS shows that
/// memory to the user's other processes whatever their sandbox, and Linux does where there is none.
///
/// # Safety
/// No other thread may have started.
pub unsafe fn conceal_variables() {
    for (name, value) in std::env::vars_os().filter(|(name, _)| !name.as_bytes().contains(&b'=')) {
        let Ok(terminated) = CString::new(name.as_bytes()) else { continue };
        // SAFETY: nothing else runs, and `getenv` gives a string that may be written to, or null.
        unsafe {
            let original = libc::getenv(terminated.as_ptr());
            if !original.is_null() {
                original.write_bytes(0, libc::strlen(original));
                std::env::remove_var(&name);
                std::env::set_var(&name, value);
            }
        }
    }
}
