<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeChannelBlend" label="Sonde Channel Blend" class="vtkSondeChannelBlend">
      <Documentation short_help="Blend three channels into a colour picture."
                     long_help="Three arrays of an image, such as three AIA channels, as the red, green and blue of one picture.">
        Gives the 8-bit array RGB, and Valid. To see its own colours, switch Map Scalars off among
        the display's advanced properties. The ranges that were used become field data.
      </Documentation>
      <SondeFragment file="input" help="An image with the channels as arrays." />
      <SondeFragment file="selector" name="Red" label="Red" default="AIA211" none="None"
                     help="The array that becomes red. None leaves it dark." />
      <SondeFragment file="numbers" name="RedRange" label="Red Range" default="0 0" count="2"
                     help="The values of black and of full brightness. With both at 0 the darkest 1% and the brightest 0.1% of each image saturate; fix them for a movie." />
      <SondeFragment file="selector" name="Green" label="Green" default="AIA193" none="None"
                     help="The array that becomes green. None leaves it dark." />
      <SondeFragment file="numbers" name="GreenRange" label="Green Range" default="0 0" count="2"
                     help="The values of black and of full brightness. With both at 0 the darkest 1% and the brightest 0.1% of each image saturate; fix them for a movie." />
      <SondeFragment file="selector" name="Blue" label="Blue" default="AIA171" none="None"
                     help="The array that becomes blue. None leaves it dark." />
      <SondeFragment file="numbers" name="BlueRange" label="Blue Range" default="0 0" count="2"
                     help="The values of black and of full brightness. With both at 0 the darkest 1% and the brightest 0.1% of each image saturate; fix them for a movie." />
      <IntVectorProperty name="Scaling" label="Scaling" command="SetScaling" number_of_elements="1"
                         default_values="1">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Log" />
          <Entry value="1" text="Power" />
          <Entry value="2" text="Linear" />
        </EnumerationDomain>
        <Documentation>How a value within its range becomes a brightness.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="number_if" name="Exponent" label="Exponent" default="0.5"
                     property="Scaling" value="1"
                     help="The power. Below 1 it brightens faint parts." />

      <PropertyGroup label="Channels">
        <Property name="RedArray" />
        <Property name="RedRange" />
        <Property name="GreenArray" />
        <Property name="GreenRange" />
        <Property name="BlueArray" />
        <Property name="BlueRange" />
      </PropertyGroup>
      <PropertyGroup label="Brightness">
        <Property name="Scaling" />
        <Property name="Exponent" />
      </PropertyGroup>

      <SondeFragment file="backend" />
      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Surface" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
