<ChartRepresentationProxy name="@name@" class="vtkXYChartRepresentation"
                          base_proxygroup="representations"
                          base_proxyname="XYChartRepresentation"
                          processes="client|dataserver|renderserver"
                          post_creation="SetChartTypeToLine">
  <IntVectorProperty name="UseIndexForXAxis" command="SetUseIndexForXAxis" override="1"
                     number_of_elements="1" default_values="@by_row@">
    <BooleanDomain name="bool" />
  </IntVectorProperty>
  <StringVectorProperty name="XArrayName" command="SetXAxisSeriesName" override="1"
                        number_of_elements="1" default_values="@x@" />
  <StringVectorProperty name="SeriesVisibility" command="SetSeriesVisibility" override="1"
                        clean_command="ClearSeriesVisibilities" repeat_command="1"
                        element_types="2 0" number_of_elements_per_command="2"
                        number_of_elements="@values@" default_values_delimiter=";"
                        default_values="@curves@">
    <ChartSeriesSelectionDomain name="array_list" hide_partial_arrays="0"
                                default_mode="visibility">
      <RequiredProperties>
        <Property function="Input" name="Input" />
        <Property function="FieldDataSelection" name="AttributeType" />
        <Property function="CompositeIndexSelection" name="CompositeDataSetIndex" />
      </RequiredProperties>
    </ChartSeriesSelectionDomain>
    <Hints>
      <NoDefault />
    </Hints>
  </StringVectorProperty>
</ChartRepresentationProxy>
