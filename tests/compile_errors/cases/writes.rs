use usm_ndarray::{UsmMemory, prelude::*};

fn a_host_view_is_held_across_a_write(mut a: UsmArray1<f32>) {
    let host = a.view().as_ndarray().unwrap();
    a += 1.0;
    drop(host);
}

fn a_host_slice_is_held_across_a_write(mut memory: UsmMemory) {
    let bytes = memory.as_bytes().unwrap();
    _ = memory.fill(1);
    println!("{bytes:?}");
}

fn the_host_writes_across_a_launch(mut a: UsmArray1<f32>) {
    let mut host = a.as_ndarray_mut().unwrap();
    _ = a.exp().eval();
    host[0] = 1.0;
}

fn an_array_is_assigned_its_own_view(mut a: UsmArray2<f32>) {
    _ = a.view_mut().assign(a.t());
}

fn a_broadcast_is_written(a: UsmArray1<f32>) {
    _ = a.broadcast((2, 3)).unwrap().fill(0.0);
}

fn main() {}
