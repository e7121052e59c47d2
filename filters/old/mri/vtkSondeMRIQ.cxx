#include "vtkSondeMRIQ.h"

#include "sondeKSpace.h"
#include "sondePoints.h"

#include <vtkObjectFactory.h>

vtkStandardNewMacro(vtkSondeMRIQ);

vtkSondeMRIQ::vtkSondeMRIQ() {
  this->AddInputPort("Input", Takes::DataSet);
  this->AddInputPort("KSpace", Takes::Table);
  this->AddOutputPort(Gives::ImageOrInputType);
}

void vtkSondeMRIQ::Describe(sonde::Job& job) { sonde::DeclarePoints(job, 0, {}); }

void vtkSondeMRIQ::Execute(sonde::Job& job) {
  job.GetInput(0); // so that its errors come first
  const sonde::KSpace samples(job.GetTable(1), "KSpace");
  const sonde_kspace kspace = samples.Get();
  sonde_mriq_params params = sonde_mriq_defaults();
  params.quantity = static_cast<sonde_mriq_quantity>(this->Quantity);
  params.method = static_cast<sonde_mriq_method>(this->Method);
  params.tolerance = this->Tolerance;

  sonde::ArraySpec array{this->Quantity == FHD ? "FHd" : "Q"};
  array.ComponentNames = sonde::ComplexNames(this->Quantity == FHD ? kspace.coils : 1);
  array.Components = static_cast<int>(array.ComponentNames.size());
  array.Type = this->Tolerance < SONDE_NUFFT_LEAST_TOLERANCE ? SONDE_FLOAT64 : SONDE_FLOAT32;
  sonde::ForEachBatch(job, 0, {}, {array}, [&](const sonde::Batch& batch) {
    sonde_mriq_points points{};
    sonde::PlaceLattice(points.grid, batch.Size, batch.Origin, batch.Steps);
    batch.Positions.CopyTo(points.position);
    sonde_mriq_result result{};
    result.sum = batch.Results[0].Components.data();
    job.Check(sonde_mriq(job.GetContext(), &params, &kspace, &points, &result));
    job.Record().Set("SumMethod", result.method == SONDE_MRIQ_NUFFT ? "NUFFT" : "Direct");
  });
}
