module product (
    input clock,
    input signed [3:0] u,
    input signed [7:0] w,
    output reg signed [11:0] p
);
  always @(posedge clock) p <= u * w;
endmodule
