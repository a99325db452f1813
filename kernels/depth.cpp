// Depth images, for perception/depth_filters.py, holes.py and depth_scan.py. NaN is no reading.
#include "kernels.hpp"

namespace pathlift {
namespace {

Array<float> image_like(const DenseArray<float>& depth) {
  require(depth.ndim() == 2, "depth must be an image");
  return Array<float>({depth.shape(0), depth.shape(1)});
}

// `from_each` and `between` are shares of the pixel's inverse depth.
Array<float> without_flying_pixels(const DenseArray<float>& depth, float from_each, float between) {
  Array<float> result = image_like(depth);
  const Index width = depth.shape(1);
  std::vector<float> row(width);
  for (Index y = 0; y < depth.shape(0); ++y) {
    const float* in = depth.data() + y * width;
    float* out = result.mutable_data() + y * width;
    std::copy(in, in + width, out);
    for (Index x = 0; x < width; ++x) row[x] = 1 / in[x];
    for (Index x = 2; x < width - 2; ++x) {
      const float before = row[x] - row[x - 1];
      const float after = row[x + 1] - row[x];
      const float jump = std::abs(before + after);
      const float least = from_each * row[x];
      const bool is_between = (before * after > least * least) & (jump > between * row[x]);
      const bool levels_off = std::abs(row[x + 2] - row[x - 2]) < 1.4f * jump;
      out[x] = is_between & levels_off ? float(kNan) : out[x];
    }
  }
  return result;
}

// Two readings agree within `share` of the inverse depth, and `growth` times its square.
Array<float> denoised(const DenseArray<float>& depth, float share, float growth) {
  Array<float> result = image_like(depth);
  const Index width = depth.shape(1);
  const Index stride = width + 2;
  std::vector<float> inverse((depth.shape(0) + 2) * stride, float(kNan));
  for (Index y = 0; y < depth.shape(0); ++y) {
    const float* in = depth.data() + y * width;
    for (Index x = 0; x < width; ++x) inverse[(y + 1) * stride + x + 1] = 1 / in[x];
  }
  for (Index y = 0; y < depth.shape(0); ++y) {
    const float* row = &inverse[(y + 1) * stride + 1];
    float* out = result.mutable_data() + y * width;
    for (Index x = 0; x < width; ++x) {
      const float tolerance = (share + growth * row[x]) * row[x];
      float count = 0;
      float total = 0;
      for (int down = -1; down <= 1; ++down) {
        for (int right = -1; right <= 1; ++right) {
          const float other = row[x + down * stride + right];
          const bool agrees = std::abs(other - row[x]) < tolerance;
          count += agrees ? 1.0f : 0.0f;
          total += agrees ? other : 0.0f;
        }
      }
      out[x] = (count >= 3 ? count : float(kNan)) / total;
    }
  }
  return result;
}

// For each column, the row of its lowest reading; 0 if there is none.
Array<Index> lowest_readings(const DenseArray<float>& depth) {
  const auto pixels = depth.unchecked<2>();
  std::vector<Index> rows(pixels.shape(1), std::max<Index>(pixels.shape(0) - 1, 0));
  for (Index x = 0; x < pixels.shape(1); ++x) {
    while (rows[x] > 0 && !(pixels(rows[x], x) > 0)) --rows[x];
  }
  return to_array(rows);
}

// Each hole takes the reading above it, unless it spans more than `tall` rows from something
// that is higher than `raised` down to something that is lower.
Array<float> filled_downward(const Array<float>& depth, const Array<float>& heights, double tall,
                             float raised) {
  const auto in = depth.unchecked<2>();
  const auto height = heights.unchecked<2>();
  const Index rows = in.shape(0);
  require(height.shape(0) == rows && height.shape(1) == in.shape(1), "the images' sizes differ");
  Array<float> result({rows, in.shape(1)});
  auto out = result.mutable_unchecked<2>();
  for (Index y = 0; y < rows; ++y) {
    for (Index x = 0; x < in.shape(1); ++x) {
      const bool is_hole = y > 0 && !(in(y, x) > 0);
      out(y, x) = is_hole ? out(y - 1, x) : in(y, x);
      if (!is_hole || !(in(y - 1, x) > 0)) continue;
      Index below = y;
      while (below < rows - 1 && !(in(below, x) > 0)) ++below;
      const bool hides_a_foot = height(y - 1, x) > raised && height(below, x) < raised;
      if (below - (y - 1) > tall && hides_a_foot) out(y, x) = float(kNan);
    }
  }
  return result;
}

// (3, N) points, from (3, N) rays and their N depths, by a camera's 4x4 pose.
Array<float> readings_at(const DenseArray<float>& rays, const DenseArray<float>& depth,
                         const DenseArray<float>& pose) {
  const Index count = depth.size();
  require(rays.size() == 3 * count && pose.size() == 16, "each depth needs a ray");
  Array<float> result({Index(3), count});
  const float* x = rays.data();
  const float* y = x + count;
  const float* z = y + count;
  const float* depths = depth.data();
  for (int axis = 0; axis < 3; ++axis) {
    const float* row = pose.data() + 4 * axis;
    float* out = result.mutable_data() + axis * count;
    for (Index i = 0; i < count; ++i) {
      out[i] = (row[0] * x[i] + row[1] * y[i] + row[2] * z[i]) * depths[i] + row[3];
    }
  }
  return result;
}

// For (N, 2) pixels of the whole image: flat indices into the one that keeps each `stride`-th,
// and which of them lie at least `border` pixels inside that.
py::tuple thinned_pixels(const Array<double>& pixels, int stride, int width, int height,
                         int border) {
  const auto rows = rows_of(pixels, 2);
  Array<Index> indices(rows.shape(0));
  Array<bool> is_inside(rows.shape(0));
  Index* index = indices.mutable_data();
  bool* inside = is_inside.mutable_data();
  for (Index i = 0; i < rows.shape(0); ++i) {
    const double x = (rows(i, 0) - stride / 2) / stride + 0.5;
    const double y = (rows(i, 1) - stride / 2) / stride + 0.5;
    inside[i] = (x >= border) & (x < width - border) & (y >= border) & (y < height - border);
    index[i] = Index(clamped(y, 0, height - 1)) * width + Index(clamped(x, 0, width - 1));
  }
  return py::make_tuple(indices, is_inside);
}

}  // namespace

void bind_depth(py::module_& module) {
  module.def("without_flying_pixels", &without_flying_pixels);
  module.def("denoised", &denoised);
  module.def("lowest_readings", &lowest_readings);
  module.def("filled_downward", &filled_downward);
  module.def("readings_at", &readings_at);
  module.def("thinned_pixels", &thinned_pixels);
}

}  // namespace pathlift
