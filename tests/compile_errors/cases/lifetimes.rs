use usm_ndarray::prelude::*;

fn a_view_outlives_its_array(a: UsmArray1<f32>) -> UsmView1<'static, f32> {
    a.slice(s![1..])
}

fn an_array_is_dropped_under_an_expression(a: UsmArray1<f32>) {
    let sum = a.t().exp().sum();
    drop(a);
    _ = sum.item();
}

fn an_expression_outlives_its_second_operand(a: &UsmRef1<f32>, b: UsmArray1<f32>) {
    let sum = a + &b;
    drop(b);
    _ = sum.eval();
}

fn an_import_outlives_its_source(a: UsmArray1<f32>) {
    let view = UsmView1::<f32>::from_usm(&a).unwrap();
    drop(a);
    _ = view.to_vec();
}

fn main() {}
