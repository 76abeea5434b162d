// Count people or vehicles in a picture with onnxruntime, and OpenCV to read and resize it.
//
//   g++ -std=c++17 count.cpp -o count -I/usr/include/opencv4 -I"$ORT/include" -L"$ORT/lib"
//       -lonnxruntime -lopencv_core -lopencv_imgproc -lopencv_imgcodecs
//   ./count model.onnx picture.jpg

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <stdexcept>
#include <string>

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: count model.onnx picture.jpg");
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);  // more would only spin
  Ort::Session session(environment, argv[1], options);

  Ort::AllocatorWithDefaultOptions allocator;
  const auto json = session.GetModelMetadata().LookupCustomMetadataMapAllocated("edge_smmr", allocator);
  if (!json) throw std::runtime_error("not an edge-smmr model");
  // The metadata is JSON; one number is all that this host needs from it.
  const std::string info = json.get(), key = "\"threshold\":";
  const float threshold = std::stof(info.substr(info.find(key) + key.size()));
  const bool has_boxes = threshold > 0;

  auto shape = session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  shape[0] = 1;
  cv::Mat picture = cv::imread(argv[2]);
  if (picture.empty()) throw std::runtime_error("cannot read the picture");
  cv::resize(picture, picture, cv::Size(shape[2], shape[1]));
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const auto image = Ort::Value::CreateTensor(memory, picture.data, picture.total() * 3, shape.data(), shape.size());

  const char* inputs[] = {"image"};
  const char* names[] = {"status", has_boxes ? "scores" : "count"};
  const auto outputs = session.Run(Ort::RunOptions{}, inputs, &image, 1, names, 2);
  const float status = *outputs[0].GetTensorData<float>();
  const float* values = outputs[1].GetTensorData<float>();
  const size_t length = outputs[1].GetTensorTypeAndShapeInfo().GetElementCount();
  const auto is_found = [&](float score) { return score >= threshold; };
  if (status != 0) {
    std::printf("unknown (status %.0f)\n", status);
  } else {
    std::printf("count %.3f\n", has_boxes ? std::count_if(values, values + length, is_found) : *values);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
