"""The learner's arithmetic for bipolar rows, which lets rows overlap without changing any answer.

Let `z` be a row times its target, and `d` be 1 for a row that caused an update. Row t is wrong if its
margin `w(t) . z(t)` is at most 0, and while no weight is clamped, for any depth K,

    w(t) . z(t)  =  w(t-K) . z(t)  +  the sum over j = 1..K of  d(t-j) * z(t-j) . z(t)

The first term uses old weights and the overlaps `z(t-j) . z(t)` use none, so both can be pipelined.
Clocks are counted for each row from clock 0, in which it meets the weights.
"""
