//! A kernel in Rust: how long a number's Collatz sequence takes to reach 1.

// Without the standard library, the bitcode needs nothing but what every worker has.
#![no_std]

/// Zero never gets there. That, and a term beyond 64 bits, are panics.
#[no_mangle]
pub extern "C" fn collatz_steps(number: u64) -> u32 {
    assert!(number > 0);
    let terms = core::iter::successors(Some(number), |&term| Some(next(term)));
    terms.take_while(|&term| term != 1).count() as u32
}

fn next(term: u64) -> u64 {
    match term % 2 {
        0 => term / 2,
        _ => term.checked_mul(3).and_then(|x| x.checked_add(1)).unwrap(),
    }
}

/// A panic fails its task, as a crash does.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    extern "C" {
        fn abort() -> !;
    }
    unsafe { abort() }
}
