//! Adds 2x to y ten times, through a batch. It declares what it uses of the C API; bindgen can do that too.
use std::ffi::{c_void, CStr};
use std::os::raw::{c_char, c_int};
use std::ptr::{null, null_mut};

type Handle = *mut c_void;
const FLOATING: c_int = 5;

#[repr(C)]
struct Launch {
    queue: Handle,
    extent: [i64; 3],
    block: [i64; 3],
    cluster: [i64; 3],
    shared_bytes: i64,
    shape: c_int,
    cooperative: bool,
}

extern "C" {
    fn kernels_axpy(launch: Launch, a: f32, x: Handle, y: Handle, n: i64) -> c_int;

    fn ptxbind_linear(n: i64, queue: Handle) -> Launch;
    fn ptxbind_buffer_create(kind: c_int, size: usize, count: usize, values: *const c_void, buffer: &mut Handle) -> c_int;
    fn ptxbind_buffer_download(buffer: Handle, values: *mut c_void, count: usize) -> c_int;
    fn ptxbind_buffer_destroy(buffer: Handle);
    fn ptxbind_batch_create(stream: Handle, flags: c_int, batch: &mut Handle) -> c_int;
    fn ptxbind_batch_submit(batch: Handle) -> c_int;
    fn ptxbind_queue_destroy(queue: Handle);
    fn ptxbind_last_error() -> *const c_char;
}

fn check(status: c_int) -> Result<(), String> {
    match status {
        0 => Ok(()),
        _ => Err(unsafe { CStr::from_ptr(ptxbind_last_error()) }.to_string_lossy().into_owned()),
    }
}

fn main() -> Result<(), String> {
    let mut values = [1.0f32, 2.0, 3.0];
    let n = values.len();
    let (mut x, mut y, mut batch) = (null_mut(), null_mut(), null_mut());
    unsafe {
        check(ptxbind_buffer_create(FLOATING, 4, n, values.as_ptr().cast(), &mut x))?;
        check(ptxbind_buffer_create(FLOATING, 4, n, null(), &mut y))?;
        check(ptxbind_batch_create(null_mut(), 0, &mut batch))?;

        for _ in 0..10 {
            check(kernels_axpy(ptxbind_linear(n as i64, batch), 2.0, x, y, n as i64))?;
            check(ptxbind_batch_submit(batch))?;
        }
        check(ptxbind_buffer_download(y, values.as_mut_ptr().cast(), n))?;

        ptxbind_queue_destroy(batch);
        ptxbind_buffer_destroy(x);
        ptxbind_buffer_destroy(y);
    }
    println!("{} {} {}", values[0], values[1], values[2]);
    Ok(())
}
