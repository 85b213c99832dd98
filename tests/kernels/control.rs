//! Control flow and variables mean on a device what they do on the host.

use crate::support::*;
use usm_ndarray::kernel::device_fn;
use usm_ndarray::prelude::*;

/// Defines device functions of one `i32`, and tests each against itself on the host.
macro_rules! same_as_on_the_host {
    ($(fn $name:ident($n:ident) $body:block)*) => { $(
        #[test]
        fn $name() {
            #[device_fn]
            fn function($n: i32) -> i32 $body

            let inputs: Vec<i32> = (-40..200).collect();
            on_every_device(|queue| {
                let found = function::map(&UsmArray::from_slice(&inputs, queue)?).to_vec()?;
                assert_eq!(found, inputs.iter().map(|&n| function(n)).collect::<Vec<_>>());
                Ok(())
            });
        }
    )* };
}

const SEVEN: i32 = 7;
const PRIMES: [i32; 6] = [2, 3, 5, 7, 11, 13];

mod helpers {
    use usm_ndarray::{Ordered, kernel::device_fn};

    #[device_fn]
    pub fn sorted<T: Ordered>((a, b): (T, T)) -> (T, T) {
        if b < a {
            return (b, a);
        }
        (a, b)
    }

    #[device_fn]
    pub fn times<const K: i32>(x: i32) -> i32 {
        x * K
    }

    #[device_fn]
    pub fn count(counter: &mut i32, result: bool) -> bool {
        *counter += 1;
        result
    }
}
use helpers::{count, times as scaled};

same_as_on_the_host! {
    fn break_and_continue_leave_the_loop_that_they_name(n) {
        let mut sum = 0;
        'rows: for i in 0..n % 13 {
            for j in 0..10 {
                if j == 2 {
                    continue;
                } else if i + j == n % 17 {
                    continue 'rows;
                } else if i * j > n {
                    break 'rows;
                } else if j > i {
                    break;
                }
                sum += i ^ j;
            }
            sum += 1000;
        }
        sum
    }

    fn return_leaves_nested_loops_and_expressions(n) {
        let mut x = if n < 0 { return -1 } else { n + 1 };
        let mut steps = 0;
        while x != 1 {
            for _ in 0..2 {
                steps += if steps > 60 { return x } else { 1 };
            }
            x = match x % 2 {
                0 => x / 2,
                _ => 3 * x + 1,
            };
        }
        steps
    }

    fn a_loop_gives_the_value_of_its_break(n) {
        let mut k = 0;
        let (root, is_exact) = loop {
            if k * k >= n {
                break (k, k * k == n);
            }
            k += 1;
        };
        loop {
            k += 3;
            if k % 5 == 0 {
                return root * 1000 + k * 2 + is_exact as i32;
            }
        }
    }

    fn a_match_takes_the_first_arm_that_fits(n) {
        const LIMIT: i32 = 150;
        let kind = match n {
            i32::MIN..-20 => 1,
            -3 | 0 | SEVEN => 2,
            small @ 1..=9 => small * 10,
            even if even % 2 == 0 => even,
            LIMIT.. => return 4,
            _ => 5,
        };
        match n > 50 {
            true => kind,
            false => -kind,
        }
    }

    fn ranges_go_both_ways_in_steps_and_reach_the_end_of_their_type(n) {
        let (mut hash, step) = (0i32, n.rem_euclid(4) as usize + 1);
        for i in (-3..n % 20).rev() {
            hash = hash.wrapping_mul(31).wrapping_add(i);
        }
        for i in (n % 5..18).step_by(step).rev() {
            hash = hash.wrapping_mul(31).wrapping_add(i);
        }
        for i in (n % 5..=17).rev().step_by(step) {
            hash = hash.wrapping_mul(31).wrapping_add(i);
        }
        for i in (n as u8 | 0xf0)..=u8::MAX {
            hash = hash.wrapping_mul(31).wrapping_add(i as i32);
        }
        for i in (n as i8..i8::MAX).step_by(100) {
            hash = hash.wrapping_mul(31).wrapping_add(i as i32);
        }
        for i in 0..=u64::MAX {
            hash ^= i as i32;
            if i == 2 {
                break;
            }
        }
        hash
    }

    fn a_condition_runs_no_further_than_it_must(n) {
        let mut calls = 0;
        let both = count(&mut calls, n % 2 == 0) && count(&mut calls, n % 3 == 0);
        let either = count(&mut calls, both) || count(&mut calls, n > 9);
        let mut iterations = 0;
        while count(&mut calls, iterations < 9) {
            iterations += 1;
            if iterations == n {
                break;
            }
        }
        calls * 2 + i32::from(either)
    }

    fn arrays_and_tuples_are_values(n) {
        let at = n as usize;
        let mut grid = [[(0, 1.5f32); 3]; 2];
        grid[at % 2][at % 3].0 = n;
        let before = grid;
        grid[1] = [(PRIMES[at % 6], 2.0), (5, 3.0), grid[0][2]];
        let mut pair = (1, [n, 2]);
        (pair.0, _, [pair.1[1], pair.1[0]]) = (pair.1[0], 0, pair.1);
        let ([_, last], mut sum) = (pair.1, pair.0 + [10, 20, 30][at % 3]);
        for i in 0..grid[0].len() {
            sum = sum * 3 + before[1][i].0 + grid[1][i].0 * grid[1][i].1 as i32;
        }
        sum + last
    }

    fn a_long_array_starts_filled(n) {
        let mut counts = [[n as u8; 30]; 9];
        counts[n as usize % 9][7] = 1;
        counts[3][n as usize % 30] as i32 + counts[8][29] as i32
    }

    fn a_shadowed_variable_comes_back(n) {
        let (x, mut y) = (n, 1);
        {
            let x = x + 10;
            let sum = y + {
                y = x;
                2
            };
            y *= sum;
        }
        let x = x - y;
        x * 2
    }

    fn device_functions_are_generic_and_come_from_other_modules(n) {
        let (low, high) = helpers::sorted((n, 20));
        let real = helpers::sorted((n as f32, 0.5));
        scaled::<3>(low) + helpers::times::<SEVEN>(scaled::<2>(high)) + real.0 as i32
    }
}
