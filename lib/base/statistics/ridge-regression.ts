/** Ridge regression, solved by the normal equations. */
import { Matrix, solve } from 'ml-matrix';

/** Returns a weight for each column. The first column is the intercept, and is not penalized. */
export function fitRidge(rows: number[][], targets: number[], penalty: number): number[] {
  const design = new Matrix(rows);
  const transposed = design.transpose();
  const penalties = Matrix.eye(design.columns, design.columns, penalty).set(0, 0, 0);
  return solve(transposed.mmul(design).add(penalties), transposed.mmul(Matrix.columnVector(targets))).to1DArray();
}
